// toml++, set up in the one way that every file must see it.
#pragma once

// toml++ asserts on some wrong input, such as "[=", just before it would report it.
#define TOML_ASSERT(condition) static_cast<void>(0)
// Each level may add a dotted key's thousands to the depth that toml++ recurses to. A policy needs six.
#define TOML_MAX_NESTED_VALUES 7
#include "policy/load/toml_whitespace.h"
// The header above must come first.
#include <toml++/toml.h>
