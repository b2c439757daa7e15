// Messages are MessagePack, whose strings may hold any bytes, as paths do. A message's own `rules` come
// before that, packed.
#include "protocol/messages.h"

#include "protocol/fields.h"

template <typename Type>
struct msgpack::adaptor::pack<Type, std::enable_if_t<cordon::IsOurs<Type>>> {
  template <typename Packer>
  Packer& operator()(Packer& out, const Type& value) const {
    if constexpr (cordon::HasFields<Type>) {
      cordon::fields_of(const_cast<Type&>(value)).msgpack_pack(out);
      return out;
    } else if constexpr (std::is_enum_v<Type>) {
      return out.pack(static_cast<uint64_t>(value));
    } else if constexpr (std::same_as<Type, cordon::PackedRules>) {
      return out.pack(value.bytes());
    } else if constexpr (std::same_as<Type, cordon_event>) {
      return out.pack(std::string_view(reinterpret_cast<const char*>(&value), sizeof(value)));
    } else {
      return out.pack(value.count());
    }
  }
};

namespace cordon {

Message::Message(const Message& other) = default;
Message::Message(Message&& other) noexcept = default;
Message& Message::operator=(const Message& other) = default;
Message& Message::operator=(Message&& other) noexcept = default;
Message::~Message() = default;

size_t LaunchContext::bytes() const {
  size_t total = tmpdir.size() + git_folder.size() + project.size() + state.size();
  for (const auto* list : {&homes, &policies}) {
    for (const std::string& path : *list) total += sizeof(std::string) + path.size();
  }
  return total;
}

std::string encode(const Message& message) {
  constexpr size_t kUsualBytes = 512;
  msgpack::sbuffer body(kUsualBytes);
  std::string_view rules;
  std::visit(
      [&]<typename Kind>(const Kind& value) {
        if constexpr (HasRules<Kind>) rules = value.rules.bytes();
        msgpack::packer<msgpack::sbuffer> out(body);
        out.pack_array(3).pack(kProtocolVersion).pack(message.index());
        if constexpr (std::is_empty_v<Kind>) {
          out.pack_nil();
        } else {
          out.pack(value);
        }
      },
      message);
  std::string bytes;
  bytes.reserve(rules.size() + body.size());
  bytes.append(rules).append(body.data(), body.size());
  return bytes;
}

}  // namespace cordon
