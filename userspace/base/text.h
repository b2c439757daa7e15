#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cordon {

// Control characters, direction marks and invalid UTF-8 become backslash escapes, inert on a terminal.
std::string printable(std::string_view text);

// Empty pieces are left out.
std::vector<std::string> split(std::string_view text, char separator);
// Takes the first of those pieces off `rest`. Empty when none is left.
std::string_view take_piece(std::string_view& rest, char separator);

// In a list that is parted by blanks.
bool has_word(std::string_view list, std::string_view word);

std::string replace_all(std::string text, std::string_view from, std::string_view to);

// Of ASCII letters.
std::string lower_case(std::string_view text);
std::string upper_case(std::string_view text);
std::string_view trimmed(std::string_view text);

std::string random_hex(size_t bytes);

}  // namespace cordon
