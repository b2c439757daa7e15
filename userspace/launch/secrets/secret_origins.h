// Reading a real value from a variable, a file or a command.
#pragma once

#include <optional>

#include "launch/secrets/issued_secrets.h"
#include "policy/load/secret_entry.h"

namespace cordon {

inline constexpr size_t kMaxSecretFileBytes = 1 << 20;

// Nothing if the file does not exist. Throws if it is no plain file, or lies behind a link that may be
// planted.
std::optional<std::string> read_secret_file(const std::string& path, const Context& context);

// What the program prints. It runs unconfined, so neither it nor a file that it is given may be where a
// sandbox can write. Nothing if it is not installed. Throws if it fails.
std::optional<std::string> output_of(std::vector<std::string> command, const Context& context);

struct FoundSecret {
  SecretValue value;
  std::shared_ptr<SecretSource> source;  // null for a variable
};
// From the first origin that has one. Throws for one that fails, unless the secret is optional.
std::optional<FoundSecret> find_secret(const SecretEntry& entry, const Context& context);

// Of "2026-01-02T03:04:05Z" and the like. 0 for anything else.
int64_t seconds_at(const std::string& time);

}  // namespace cordon
