#include "gateway/dns/dns_message.h"

// Without this first, ldns defines its own bool.
#include <stdbool.h>
// The header above must come first.
#include <ldns/ldns.h>
#include <netinet/in.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "address.h"
#include "base/text.h"

namespace cordon {
namespace {

constexpr size_t kMaxQueryBytes = 4096;
constexpr size_t kMaxAliases = 16;
constexpr uint16_t kSafeDatagramBytes = 1232;
constexpr uint32_t kOwnAnswerSeconds = 60;

using PolicyText = std::unique_ptr<ldns_pkt, decltype(&ldns_pkt_free)>;

template <typename Value>
Value* allocated(Value* pointer) {
  if (pointer == nullptr) throw std::bad_alloc();
  return pointer;
}

// Nothing unless it has exactly one question.
DnsPacket decode_packet(std::string_view bytes) {
  ldns_pkt* packet = nullptr;
  if (ldns_wire2pkt(&packet, reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()) !=
      LDNS_STATUS_OK) {
    return nullptr;
  }
  DnsPacket owned(packet, ldns_pkt_free);
  return ldns_rr_list_rr_count(ldns_pkt_question(packet)) == 1 ? owned : nullptr;
}

std::string encode_packet(const ldns_pkt& packet) {
  uint8_t* bytes = nullptr;
  size_t size = 0;
  if (ldns_pkt2wire(&bytes, &packet, &size) != LDNS_STATUS_OK) throw Error("cannot write a DNS message");
  const std::unique_ptr<uint8_t, decltype(&std::free)> owned(bytes, std::free);
  return {reinterpret_cast<const char*>(bytes), size};
}

const ldns_rr* question_of(const ldns_pkt& packet) { return ldns_rr_list_rr(ldns_pkt_question(&packet), 0); }

std::string text_of(const ldns_rdf* name) {
  const std::unique_ptr<char, decltype(&std::free)> owned(ldns_rdf2str(name), std::free);
  std::string text = lower_case(owned ? owned.get() : "");
  if (text.size() > 1) text.pop_back();
  return text;
}

std::vector<const ldns_rr*> records_of(const ldns_rr_list* list) {
  std::vector<const ldns_rr*> records(ldns_rr_list_rr_count(list));
  for (size_t index = 0; index < records.size(); index++) records[index] = ldns_rr_list_rr(list, index);
  return records;
}

std::optional<Address> address_in(const ldns_rr* record) {
  Address address = {0, 0, htonl(0xffff)};
  const size_t size = ldns_rr_get_type(record) == LDNS_RR_TYPE_A ? sizeof(address[3]) : sizeof(address);
  const ldns_rdf* data = ldns_rr_rdf(record, 0);
  if (ldns_rdf_size(data) != size) return std::nullopt;
  std::memcpy(size == sizeof(address) ? address.data() : &address[3], ldns_rdf_data(data), size);
  return address;
}

// False if the chain does not end.
bool follow_chain(DnsReply& reply, std::string owner) {
  std::multimap<std::string, const ldns_rr*> by_owner;
  for (const ldns_rr* record : records_of(ldns_pkt_answer(reply.packet.get()))) {
    if (ldns_rr_get_class(record) == LDNS_RR_CLASS_IN && ldns_rr_rd_count(record) == 1) {
      by_owner.emplace(text_of(ldns_rr_owner(record)), record);
    }
  }
  while (reply.aliases.size() <= kMaxAliases) {
    std::optional<std::string> alias;
    for (auto [entry, end] = by_owner.equal_range(owner); entry != end; ++entry) {
      const ldns_rr_type type = ldns_rr_get_type(entry->second);
      if (type == LDNS_RR_TYPE_CNAME && !alias) alias = text_of(ldns_rr_rdf(entry->second, 0));
      if (type != LDNS_RR_TYPE_A && type != LDNS_RR_TYPE_AAAA) continue;
      // One answer must not push all other admissions out.
      constexpr size_t kMaxAddresses = 256;
      const auto address = address_in(entry->second);
      if (address && reply.addresses.size() < kMaxAddresses) reply.addresses.push_back(*address);
    }
    if (!alias) return true;
    owner = reply.aliases.emplace_back(std::move(*alias));
  }
  return false;
}

// It repeats the question as it was written, since some clients check the case of its letters.
PolicyText draft_answer(const ldns_pkt& query, uint8_t code) {
  PolicyText draft(allocated(ldns_pkt_new()), ldns_pkt_free);
  ldns_pkt_set_id(draft.get(), ldns_pkt_id(&query));
  ldns_pkt_set_opcode(draft.get(), ldns_pkt_get_opcode(&query));
  ldns_pkt_set_qr(draft.get(), true);
  ldns_pkt_set_rd(draft.get(), ldns_pkt_rd(&query));
  ldns_pkt_set_ra(draft.get(), true);
  ldns_pkt_set_rcode(draft.get(), code);
  if (ldns_pkt_edns(&query)) ldns_pkt_set_edns_udp_size(draft.get(), kSafeDatagramBytes);
  ldns_pkt_push_rr(draft.get(), LDNS_SECTION_QUESTION, allocated(ldns_rr_clone(question_of(query))));
  return draft;
}

}  // namespace

std::string DnsQuestion::encode() const {
  ldns_pkt* packet = nullptr;
  if (ldns_pkt_query_new_frm_str(&packet, name.c_str(), static_cast<ldns_rr_type>(type), LDNS_RR_CLASS_IN,
                                 LDNS_RD) != LDNS_STATUS_OK) {
    throw Error("cannot write a DNS question");
  }
  const PolicyText owned(packet, ldns_pkt_free);
  ldns_pkt_set_id(packet, id);
  ldns_pkt_set_edns_udp_size(packet, kSafeDatagramBytes);
  return encode_packet(*packet);
}

std::optional<DnsReply> DnsReply::parse(std::string_view bytes, const DnsQuestion& question) {
  DnsReply reply{decode_packet(bytes)};
  const ldns_pkt* packet = reply.packet.get();
  if (packet == nullptr || !ldns_pkt_qr(packet) || ldns_pkt_id(packet) != question.id ||
      ldns_rr_get_type(question_of(*packet)) != question.type ||
      text_of(ldns_rr_owner(question_of(*packet))) != question.name) {
    return std::nullopt;
  }
  const ldns_pkt_rcode code = ldns_pkt_get_rcode(packet);
  reply.is_truncated = ldns_pkt_tc(packet);
  reply.is_failure =
      (code != LDNS_RCODE_NOERROR && code != LDNS_RCODE_NXDOMAIN) || !follow_chain(reply, question.name);
  return reply;
}

std::optional<DnsQuery> DnsQuery::parse(std::string_view bytes, bool came_by_tcp) {
  DnsQuery query;
  if (bytes.size() <= kMaxQueryBytes) query.packet_ = decode_packet(bytes);
  if (!query.packet_ || ldns_pkt_qr(query.packet_.get())) return std::nullopt;
  query.name_ = text_of(ldns_rr_owner(question_of(*query.packet_)));
  query.type_ = ldns_rr_get_type(question_of(*query.packet_));
  query.room_ = came_by_tcp ? UINT16_MAX
                            : std::clamp<size_t>(ldns_pkt_edns_udp_size(query.packet_.get()), LDNS_MIN_BUFLEN,
                                                 kMaxQueryBytes);
  return query;
}

bool DnsQuery::is_look_up() const {
  return ldns_pkt_get_opcode(packet_.get()) == LDNS_PACKET_QUERY &&
         ldns_rr_get_class(question_of(*packet_)) == LDNS_RR_CLASS_IN && type_ != LDNS_RR_TYPE_AXFR &&
         type_ != LDNS_RR_TYPE_IXFR && type_ != 0;
}

bool DnsQuery::asks_for_service_binding() const {
  return type_ == LDNS_RR_TYPE_SVCB || type_ == LDNS_RR_TYPE_HTTPS;
}

std::string DnsQuery::answer(DnsCode code, const std::vector<Address>& addresses) const {
  const PolicyText draft = draft_answer(*packet_, static_cast<uint8_t>(code));
  for (const Address& address : addresses) {
    const bool is_ipv4 = cordon_is_ipv4(address.data()) != 0;
    if (type_ != (is_ipv4 ? kTypeA : kTypeAaaa)) continue;
    ldns_rr* record = allocated(ldns_rr_clone(question_of(*packet_)));
    ldns_pkt_push_rr(draft.get(), LDNS_SECTION_ANSWER, record);
    ldns_rr_set_question(record, false);
    ldns_rr_set_ttl(record, kOwnAnswerSeconds);
    ldns_rr_push_rdf(
        record,
        allocated(is_ipv4 ? ldns_rdf_new_frm_data(LDNS_RDF_TYPE_A, sizeof(address[3]), &address[3])
                          : ldns_rdf_new_frm_data(LDNS_RDF_TYPE_AAAA, sizeof(address), address.data())));
  }
  return encode_packet(*draft);
}

std::string DnsQuery::answer(const DnsReply& reply) const {
  const ldns_pkt* given = reply.packet.get();
  PolicyText draft = draft_answer(*packet_, ldns_pkt_get_rcode(given));
  for (const auto& [section, list] : {std::pair(LDNS_SECTION_ANSWER, ldns_pkt_answer(given)),
                                      std::pair(LDNS_SECTION_AUTHORITY, ldns_pkt_authority(given))}) {
    for (const ldns_rr* record : records_of(list))
      ldns_pkt_push_rr(draft.get(), section, allocated(ldns_rr_clone(record)));
  }
  if (std::string whole = encode_packet(*draft); whole.size() <= room_) return whole;
  draft = draft_answer(*packet_, ldns_pkt_get_rcode(given));
  ldns_pkt_set_tc(draft.get(), true);
  return encode_packet(*draft);
}

}  // namespace cordon
