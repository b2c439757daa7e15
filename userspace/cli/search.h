#pragma once

#include <functional>

#include "cli/arguments.h"

namespace cordon {

// Asks cordond for the stored events, and gives them a page at a time. Prints its warnings.
void search_events(const SearchOptions& options, const std::function<void(const std::vector<Event>&)>& take);

// The filters, much as they were typed.
std::string describe_filters(const SearchOptions& options);

}  // namespace cordon
