#pragma once

#include <memory>
#include <utility>

#include "gateway/http/http_head.h"
#include "gateway/secrets/scrubber.h"

namespace cordon {

// Takes real values out of a response's body. Its methods throw if that is malformed.
class AnswerFilter {
 public:
  // Fits the head to what will come out. Null if the body is in a form that cannot be searched. With
  // `keeps_coding`, a compressed one is passed on as it is.
  static std::unique_ptr<AnswerFilter> make(HttpHead& response, std::vector<Needle> needles,
                                            bool keeps_coding);

  explicit AnswerFilter(std::vector<Needle> needles) : scrubber_(std::move(needles)) {}
  AnswerFilter(const AnswerFilter&) = delete;
  AnswerFilter& operator=(const AnswerFilter&) = delete;
  virtual ~AnswerFilter() = default;

  // Uses up some of `input`, and gives a bounded piece. Call it until both are empty.
  virtual std::string pass(std::string& input) { return scrubber_.pass(std::exchange(input, {})); }
  virtual std::string finish() { return scrubber_.finish(); }

 protected:
  Scrubber scrubber_;
};

// Asks for an answer that can be searched.
// False if the request is one whose answer is compressed all the same.
bool ask_for_plain_answer(HttpHead& request);

}  // namespace cordon
