// Reads messages, which may be hostile.
#include "protocol/fields.h"

namespace cordon {
namespace {

// The library would cast any number, and these go on to index tables.
constexpr size_t count_of(RuleKind /*value*/) { return static_cast<size_t>(RuleKind::kCount); }
constexpr size_t count_of(cordon_decision /*value*/) { return kDecisionNames.size(); }
constexpr size_t count_of(cordon_reason /*value*/) { return CORDON_REASON_COUNT; }
constexpr size_t count_of(Journalled /*value*/) { return static_cast<size_t>(Journalled::kAll) + 1; }

}  // namespace
}  // namespace cordon

template <typename Type>
struct msgpack::adaptor::convert<Type, std::enable_if_t<cordon::IsOurs<Type>>> {
  const msgpack::object& operator()(const msgpack::object& given, Type& value) const {
    if constexpr (cordon::HasFields<Type>) {
      cordon::fields_of(value).msgpack_unpack(given);
    } else if constexpr (std::is_enum_v<Type>) {
      if (given.as<uint64_t>() >= cordon::count_of(value)) throw msgpack::type_error();
      value = static_cast<Type>(given.as<uint64_t>());
    } else if constexpr (std::same_as<Type, cordon::PackedRules>) {
      auto bytes = given.as<std::string_view>();
      value = cordon::PackedRules::take(bytes);
    } else if constexpr (std::same_as<Type, cordon_event>) {
      given.as<std::string_view>().copy(reinterpret_cast<char*>(&value), sizeof(value));
    } else {
      value = Type(given.as<int64_t>());
    }
    return given;  // NOLINT(bugprone-return-const-ref-from-parameter): msgpack's adaptors do
  }
};

namespace cordon {
namespace {

constexpr size_t kMaxDepth = 8;
constexpr size_t kMaxValues = 1'000'000;

// A value takes far more memory than its encoding, and a list says its length before it shows any entry.
// NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): msgpack calls a visitor by its own type
class SizeCheck : public msgpack::null_visitor {
 public:
  bool start_array(uint32_t size) { return ++depth_ <= kMaxDepth && (values_ += size) <= kMaxValues; }
  bool end_array() { return depth_-- > 0; }
  bool start_map(uint32_t size) { return values_ += size, start_array(size); }
  bool end_map() { return end_array(); }

 private:
  size_t depth_ = 0;
  size_t values_ = 0;
};
// NOLINTEND(bugprone-derived-method-shadowing-base-method)

msgpack::object_handle unpack_whole(std::string_view bytes) {
  // Each value takes a byte, so a short message is held to its length, with no pass of its own.
  constexpr size_t kLongestShort = 128 << 10;
  if (SizeCheck check; bytes.size() > kLongestShort && !msgpack::parse(bytes.data(), bytes.size(), check))
    throw msgpack::type_error();
  const size_t most = bytes.size();
  size_t end = 0;
  msgpack::object_handle whole = msgpack::unpack(
      bytes.data(), bytes.size(), end,
      [](msgpack::type::object_type, size_t, void*) {
        return true; /* no copies */
      },
      nullptr, msgpack::unpack_limit(most, most, most, most, most, kMaxDepth));
  if (end != bytes.size()) throw msgpack::type_error();
  return whole;
}

template <typename Kind>
Message read_message(const msgpack::object& body, const std::optional<PackedRules>& rules) {
  if (HasRules<Kind> != rules.has_value()) throw msgpack::type_error();
  Kind message;
  if constexpr (!std::is_empty_v<Kind>) body.convert(message);
  if constexpr (HasRules<Kind>) message.rules = *rules;
  return message;
}

template <typename... Kinds>
constexpr auto readers_of(const std::variant<Kinds...>* /*message*/) {
  return std::array{&read_message<Kinds>...};
}

}  // namespace

Message decode(std::string_view bytes) try {
  static constexpr auto kReaders = readers_of(static_cast<const AnyMessage*>(nullptr));
  const auto rules = PackedRules::starts(bytes) ? std::optional(PackedRules::take(bytes)) : std::nullopt;
  const msgpack::object_handle whole = unpack_whole(bytes);
  const auto [version, number, body] = whole->as<std::tuple<int, size_t, msgpack::object>>();
  if (version != kProtocolVersion)
    throw Error("cordon and cordond are of different versions", "Restart cordond.");
  if (number >= kReaders.size()) throw Error("the message is of an unknown kind");
  return kReaders.at(number)(body, rules);
} catch (const std::bad_cast&) {
  throw Error("the message is malformed");
} catch (const msgpack::unpack_error&) {
  throw Error("the message is malformed");
}

}  // namespace cordon
