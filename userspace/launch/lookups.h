#pragma once

#include <map>

#include "base/io.h"
#include "protocol/messages.h"

namespace cordon {

// Looks up a name on a network filesystem before the sandbox may truncate it. Once the kernel knows the file,
// it asks the hooks before it asks the server.
class Lookups {
 public:
  cordon_finding look_up(const ScreenRequest& request);

 private:
  // Files that the hooks may refuse, held so that the kernel cannot forget them. The others must not be held:
  // NFS keeps an open file that is removed, under another name.
  std::map<std::string, Fd> kept_;
};

}  // namespace cordon
