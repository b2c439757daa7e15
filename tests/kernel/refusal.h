#pragma once

#include <optional>

#include "machine.h"

namespace cordon::test {

// A thing that a sandbox must not do, and its twin. All but `name` and `op` are shell text.
struct Attempt {
  std::string name;
  std::string as_root;  // prepares
  std::string given;    // prepares, as the user
  std::string flags;    // for the refused run
  std::string act;
  // True if the act took effect. The act's output is in ~/out.
  std::string effect = "grep -q secret ~/out";
  std::string op;  // of the event; empty where no hook is involved
  // The twin runs with these flags added, or else unconfined.
  std::optional<std::string> granted;
  User user = kUser;
};

inline void PrintTo(const Attempt& attempt, std::ostream* stream) { *stream << attempt.name; }

class Refusal : public Enforcing, public testing::WithParamInterface<Attempt> {};

#define REFUSALS(subject, attempts) \
  INSTANTIATE_TEST_SUITE_P(subject, Refusal, testing::ValuesIn(attempts), testing::PrintToStringParamName())

}  // namespace cordon::test
