#include "fuzz.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

namespace cordon {
namespace {

bool acts_on_a_terminal(uint32_t code) {
  return code < 0x20 || (code >= 0x7f && code < 0xa0) || code == 0x61c || code == 0x200e || code == 0x200f ||
         (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

}  // namespace

void require(bool holds, std::string_view property) {
  if (holds) return;
  std::fprintf(stderr, "does not hold: %.*s\n", static_cast<int>(property.size()), property.data());
  std::abort();
}

std::string take(std::string_view& input, char separator) {
  std::string field(input.substr(0, input.find(separator)));
  input.remove_prefix(std::min(field.size() + 1, input.size()));
  return field;
}

bool is_inert(std::string_view text) {
  for (size_t at = 0; at < text.size();) {
    const auto first = static_cast<unsigned char>(text[at++]);
    const int length = std::countl_one(first);
    if (length == 1 || length > 4) return false;
    uint32_t code = first & 0x7f >> length;
    for (int index = 1; index < length; index++) {
      if (at == text.size() || (text[at] & 0xc0) != 0x80) return false;
      code = code << 6 | (text[at++] & 0x3f);
    }
    const int shortest = code < 0x80 ? 0 : (code < 0x800 ? 2 : (code < 0x10000 ? 3 : 4));
    if (length != shortest || code > 0x10ffff || code >> 11 == 0xd800 >> 11) return false;
    if (acts_on_a_terminal(code)) return false;
  }
  return true;
}

}  // namespace cordon

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  cordon::fuzz({reinterpret_cast<const char*>(data), size});
  return 0;
}
