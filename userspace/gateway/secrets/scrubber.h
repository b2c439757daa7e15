#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cordon {

// One form of a real value, and what takes its place. They are equally long.
struct Needle {
  std::string real;
  std::string mask;
};
// As it is, escaped for a URL or for JSON, and at each offset within base64.
void add_needles(std::vector<Needle>& needles, std::string_view real, std::string_view stand_in);
// As S3 quotes the signed headers of a request whose signature it rejects.
void add_hex_needle(std::vector<Needle>& needles, std::string_view real);

void scrub(std::string& text, const std::vector<Needle>& needles);

// Scrubs a stream, however it is cut. How much it holds back goes by the kind of the last bytes, and not by
// whether they start a secret: a client could tell that from the sizes of its pieces, and guess byte by byte.
// Nor does a pause free them, since the rest of a secret may follow it.
class Scrubber {
 public:
  explicit Scrubber(std::vector<Needle> needles);

  // Gives what can be passed on.
  std::string pass(std::string piece);
  // At the end of a message.
  std::string finish();

 private:
  [[nodiscard]] bool may_be_in_secret(char byte) const;

  std::vector<Needle> needles_;
  size_t longest_ = 0;
  bool has_odd_bytes_ = false;
  std::string tail_;
};

}  // namespace cordon
