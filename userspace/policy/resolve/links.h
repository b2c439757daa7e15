#pragma once

#include <optional>
#include <string>
#include <vector>

#include "policy/model/glob.h"
#include "policy/resolve/context.h"

namespace cordon {

// The paths that a rule's leading names stand for. A denial gets one for each link on the way too, so that
// the link cannot be swapped. A grant stops at a link that it must not follow, and then notes that link.
std::vector<std::string> readings_of(Rule& rule, const PatternParts& parts, const Context& context);

// Whether it lies where a sandbox, or a repository, could have put it.
bool could_be_planted(const Link& link, const Context& context);
// Whether that holds for the file, or for a link on the way to it.
bool could_be_written(const std::string& path, const Context& context);

// The real path, unless the way there leads through such a link or round a loop.
std::optional<std::string> resolve_unplanted(const std::string& path, const Context& context);
// Nothing, too, if the path does not exist.
std::optional<std::string> find_unplanted(const std::string& path, const Context& context);

// The text of a plain file that lies behind no such link.
std::optional<std::string> read_unplanted(const std::string& path, const Context& context, size_t limit);

// As resolve_links(). A loop leads to no file, and must not let a repository or a sandbox stop a run.
std::vector<std::string> readings_despite_loops(const std::string& path, LinkMemory* memory);

}  // namespace cordon
