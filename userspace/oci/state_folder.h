#pragma once

#include <sys/types.h>

#include <string>

#include "oci/invocation.h"

namespace cordon {

// This process's user, as the user namespace around its own knows it.
uid_t user_outside();

// Where cordon-runc keeps what it knows of one container.
class StateFolder {
 public:
  explicit StateFolder(const Invocation& invocation);

  [[nodiscard]] std::string state() const { return private_ + ".json"; }
  [[nodiscard]] std::string pid_file() const { return private_ + ".pid"; }
  // The container is shown this one.
  [[nodiscard]] const std::string& shown() const { return shown_; }

  void make() const;
  void remove() const;

 private:
  std::string private_;
  std::string shown_;
};

}  // namespace cordon
