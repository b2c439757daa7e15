#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "policy/addresses.h"

namespace cordon {

// What the gateway has learnt about names. When it is full it starts afresh, which costs only look-ups.
class AddressBook {
 public:
  void learn(const std::string& name, const std::vector<Address>& addresses);
  // The newest come first.
  [[nodiscard]] std::vector<Address> addresses_of(const std::string& name) const;

  void learn_alias(const std::string& alias, const std::string& name);
  // The name whose CNAME led here, if any did.
  [[nodiscard]] std::optional<std::string> name_behind(const std::string& alias) const;

  // The same for a name each time, unless two collide.
  Address stand_in_for(const std::string& name);

 private:
  void make_room();

  std::map<std::string, std::vector<Address>> addresses_;
  std::map<std::string, std::string> aliases_;
  std::map<Address, std::string> stand_ins_;
};

// Whether no name may admit this address: it is the machine's own, link-local, multicast or a cloud's
// source of credentials.
bool is_barred(const Address& address, const std::vector<Address>& own_addresses);
std::vector<Address> own_addresses();

}  // namespace cordon
