#pragma once

#include <chrono>
#include <vector>

#include "base/io.h"
#include "protocol/messages.h"

namespace cordon {

// Looks up a name on a network filesystem before the sandbox may truncate it. Once the kernel knows the file,
// it asks the hooks before it asks the server.
class Lookups {
 public:
  cordon_finding look_up(const ScreenRequest& request);

 private:
  struct Kept {
    Fd file;
    std::chrono::steady_clock::time_point until;
  };

  bool keep(Fd file);

  // Files that the hooks may refuse, held so that the kernel cannot forget them. The others must not be held:
  // NFS keeps an open file that is removed, under another name.
  std::vector<Kept> kept_;
};

}  // namespace cordon
