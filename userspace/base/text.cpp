#include "base/text.h"

#include <fmt/ranges.h>
#include <sys/random.h>

#include "base/error.h"

namespace cordon {

std::string printable(std::string_view text) {
  const std::string quoted = fmt::format("{:?}", text);
  std::string result;
  // fmt also escapes quotes and backslashes, which are harmless and common in messages.
  for (size_t at = 1; at + 1 < quoted.size(); at++) {
    if (quoted[at] == '\\' && (quoted[at + 1] == '"' || quoted[at + 1] == '\\')) at++;
    result += quoted[at];
  }
  return result;
}

std::string_view take_piece(std::string_view& rest, char separator) {
  while (rest.starts_with(separator)) rest.remove_prefix(1);
  const std::string_view piece = rest.substr(0, rest.find(separator));
  rest.remove_prefix(piece.size());
  return piece;
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> pieces;
  for (std::string_view piece; !(piece = take_piece(text, separator)).empty();) pieces.emplace_back(piece);
  return pieces;
}

bool has_word(std::string_view list, std::string_view word) {
  for (std::string_view piece; !(piece = take_piece(list, ' ')).empty();) {
    if (piece == word) return true;
  }
  return false;
}

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& byte : lower) byte = static_cast<char>(std::tolower(static_cast<unsigned char>(byte)));
  return lower;
}

std::string upper_case(std::string_view text) {
  std::string upper(text);
  for (char& byte : upper) byte = static_cast<char>(std::toupper(static_cast<unsigned char>(byte)));
  return upper;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

std::string random_hex(size_t bytes) {
  std::vector<unsigned char> random(bytes);
  checked(getrandom(random.data(), random.size(), 0), "get random bytes");
  return fmt::format("{:02x}", fmt::join(random, ""));
}

}  // namespace cordon
