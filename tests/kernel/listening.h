#pragma once

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/io.h"
#include "base/paths.h"
#include "base/text.h"
#include "machine.h"

namespace cordon::test {

// Adds `cordon tail --ask --json` to a fixture. It writes ~/heard, and reads answers from the pipe ~/answers.
template <typename Fixture>
class Listening : public Fixture {
 protected:
  using Json = nlohmann::json;

  void listen(const std::string& name = "") {
    this->must("test -p ~/answers || mkfifo ~/answers; rm -f ~/ready; cordon tail --ask --json " + name +
               " >>~/heard 2>~/ready <>~/answers & echo $! | tee ~/listener >>~/pids; await 'grep -qs "
               "watching ~/ready'");
  }

  // In the background. Its output, its errors and then its status go to ~/NAME.
  void start(const std::string& script, const std::string& flags = "",
             const std::string& name = "asker") const {
    this->must(
        fmt::format("{{ cordon run --quiet --name {0} {1} sh -c '{2}' >~/{0}.part 2>&1 && s=0 || s=$?; "
                    "echo status $s >>~/{0}.part; mv ~/{0}.part ~/{0}; }} &",
                    name, flags, replace_all(script, "'", R"('\'')")));
  }

  [[nodiscard]] std::string outcome(const std::string& name = "asker") const {
    const std::string path = join_path(this->home_, name);
    if (!comes_true([&path] { return may_exist(path); }, std::chrono::seconds(200)))
      throw std::runtime_error("it never ended: " + read_file(path + ".part") +
                               read_file(this->home_ + "/heard"));
    std::string text = read_file(path);
    unlink(path.c_str());
    return text;
  }

  [[nodiscard]] std::vector<Json> heard(const std::string& key, const std::string& value) const {
    std::string text = read_file(this->home_ + "/heard");
    text.resize(text.rfind('\n') + 1);
    std::vector<Json> found;
    for (const std::string& line : split(text, '\n')) {
      if (line.find(fmt::format(R"("{}":"{}")", key, value)) != std::string::npos)
        found.push_back(Json::parse(line));
    }
    return found;
  }
  [[nodiscard]] std::vector<Json> questions() const { return heard("decision", "ask"); }

  Json next_question() {
    if (!comes_true([this] { return questions().size() > taken_; }, std::chrono::seconds(60)))
      throw std::runtime_error("nothing was asked: " + read_file(this->home_ + "/heard") +
                               this->sh("cat ~/asker*").out);
    return questions().at(taken_++);
  }

  // How it ended, in words.
  [[nodiscard]] std::string closing_of(const Json& question) const {
    const auto closings = [&] {
      std::vector<Json> found = heard("id", question.at("id").template get<std::string>());
      std::erase_if(found, [](const Json& event) { return event.at("op") != "answer"; });
      return found;
    };
    return comes_true([&] { return !closings().empty(); }, std::chrono::seconds(200))
               ? closings()[0].at("message")
               : "";
  }

  void answer(const Json& question, const std::string& words) const {
    this->must(fmt::format("cordon answer {} {}", question.at("id").template get<std::string>(), words));
  }

  size_t taken_ = 0;
};

}  // namespace cordon::test
