#include "gateway/secrets/scrubber.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/encodings.h"
#include "base/text.h"
#include "secrets/stand_ins.h"

namespace cordon {
namespace {

bool is_token_byte(char byte) {
  return std::isalnum(static_cast<unsigned char>(byte)) != 0 ||
         std::string_view("-_+/=.~%\\").find(byte) != std::string_view::npos;
}

// The characters that depend on these bytes alone, when `shift` others come before them.
std::string within_base64(std::string (*encode)(std::string_view), std::string_view bytes, size_t shift) {
  const std::string text = encode(std::string(shift, '\0').append(bytes));
  const size_t first = (shift * 8 + 5) / 6;
  return text.substr(first, (shift + bytes.size()) * 8 / 6 - first);
}

std::vector<std::string> forms_of(std::string_view bytes) {
  std::string small_escapes = percent_encoded(bytes);
  for (size_t at = small_escapes.find('%'); at != std::string::npos; at = small_escapes.find('%', at + 1))
    small_escapes.replace(at, 3, lower_case(small_escapes.substr(at, 3)));
  const std::string quoted = replace_all(replace_all(std::string(bytes), "\\", "\\\\"), "\"", "\\\"");
  std::vector<std::string> forms = {std::string(bytes),
                                    percent_encoded(bytes),
                                    small_escapes,
                                    percent_encoded(bytes, "/"),
                                    quoted,
                                    replace_all(quoted, "/", "\\/")};
  for (size_t shift = 0; shift < 3; shift++) {
    for (const auto encode : {to_base64, to_base64url}) forms.push_back(within_base64(encode, bytes, shift));
  }
  return forms;
}

// Encoders differ over which punctuation they escape, and how, but leave letters and digits alone.
void add_longest_run(std::vector<Needle>& needles, std::string_view real, std::string_view mask) {
  constexpr size_t kShortestRun = 12;
  const auto is_plain = [](unsigned char byte) {
    return std::isalnum(byte) != 0 || byte == '-' || byte == '_';
  };
  if (std::ranges::all_of(real, [&](char byte) { return is_plain(byte) || byte == '.'; })) return;
  std::string_view longest;
  for (size_t start = 0; start < real.size();) {
    const size_t end = std::find_if_not(&real[start], real.end(), is_plain) - real.data();
    if (end - start > longest.size()) longest = real.substr(start, end - start);
    start = end + 1;
  }
  if (longest.size() >= kShortestRun)
    needles.push_back(
        {std::string(longest), std::string(mask.substr(longest.data() - real.data(), longest.size()))});
}

}  // namespace

void add_hex_needle(std::vector<Needle>& needles, std::string_view real) {
  if (real.size() < kShortestSecret) return;
  const auto spaced = [](std::string_view bytes) {
    return fmt::format("{:02x}", fmt::join(std::vector<unsigned>(bytes.begin(), bytes.end()), " "));
  };
  needles.push_back({spaced(real), spaced(std::string(real.size(), 'x'))});
}

void add_needles(std::vector<Needle>& needles, std::string_view real, std::string_view stand_in) {
  if (real.size() < kShortestSecret || real == stand_in) return;
  real = secret_part(real);
  std::string mask(secret_part(stand_in));
  mask.resize(real.size(), 'x');
  const std::vector<std::string> masks = forms_of(mask);
  for (size_t index = 0; std::string & form : forms_of(real)) {
    std::string its_mask = masks[index++];
    its_mask.resize(form.size(), 'x');
    if (std::ranges::count(needles, form, &Needle::real) == 0)
      needles.push_back({std::move(form), std::move(its_mask)});
  }
  add_longest_run(needles, real, mask);
}

void scrub(std::string& text, const std::vector<Needle>& needles) {
  // The C library's search is fastest up to this length.
  constexpr size_t kLongestSought = 256;
  for (const auto& [real, mask] : needles) {
    for (size_t at = 0; at + real.size() <= text.size(); at++) {
      const void* found =
          memmem(&text[at], text.size() - at, real.data(), std::min(real.size(), kLongestSought));
      if (found == nullptr) break;
      at = static_cast<const char*>(found) - text.data();
      if (text.compare(at, real.size(), real) == 0) std::ranges::copy(mask, &text[at]);
    }
  }
}

Scrubber::Scrubber(std::vector<Needle> needles) : needles_(std::move(needles)) {
  for (const Needle& needle : needles_) {
    longest_ = std::max(longest_, needle.real.size());
    has_odd_bytes_ |= !std::ranges::all_of(needle.real, is_token_byte);
  }
}

bool Scrubber::may_be_in_secret(char byte) const {
  return has_odd_bytes_ ? std::iscntrl(static_cast<unsigned char>(byte)) == 0 : is_token_byte(byte);
}

std::string Scrubber::pass(std::string piece) {
  if (!tail_.empty()) piece.insert(0, tail_);
  scrub(piece, needles_);
  size_t start = piece.size();
  while (start > 0 && piece.size() - start + 1 < longest_ && may_be_in_secret(piece[start - 1])) start--;
  tail_ = piece.substr(start);
  piece.resize(start);
  return piece;
}

std::string Scrubber::finish() { return std::exchange(tail_, {}); }

}  // namespace cordon
