#pragma once

#include <nlohmann/json.hpp>

#include "sites.h"

namespace cordon::test {

// Runs containers through cordon-runc with no engine. Each has two layers of an image with curl, ~/work as
// the volume /work, and a network of its own, at 10.9.0.2, that is routed to the servers of Sites.
class Containers : public Sites {
 protected:
  void SetUp() override;
  void TearDown() override;

  // Writes containers.d/NAME.toml, on top of `container-offline` unless the text says otherwise.
  void define(const std::string& text, const std::string& name = "default") const;
  // Writes ~/bundle from `spec_`, with this script as the command.
  void prepare(const std::string& script);
  // Its errors are among its output.
  Result run(const std::string& script);
  // It is named `box`, and runs until the test ends.
  void start(const std::string& script = "exec sleep 1000");
  // By a file, as engines do. Gives its output and errors.
  [[nodiscard]] std::string exec(const std::string& script) const;
  void mount(const std::string& source, const std::string& destination);
  void remove() const;
  // Of containers, but for notices and quiet refusals.
  [[nodiscard]] std::vector<Logged> refusals() const;

  nlohmann::json spec_;
  std::string runtime_ = "cordon-crun";
};

}  // namespace cordon::test
