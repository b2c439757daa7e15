#pragma once

#include <thread>

#include "base/io.h"
#include "launch/secrets/issued_secrets.h"

namespace cordon {

// Gives a run's gateway the newest values of its credentials. The gateway can open no file and start no
// program.
class RenewalServer {
 public:
  // It listens at once, so that nobody else can take the socket's name once that is known.
  explicit RenewalServer(const IssuedSecrets& issued);
  RenewalServer(const RenewalServer&) = delete;
  RenewalServer& operator=(const RenewalServer&) = delete;
  ~RenewalServer() { stop(); }

  // In a thread, and so only after the launcher's last fork.
  void start();
  // Lets a refresh that has begun end first, or the user would be logged out.
  void stop();

 private:
  void serve() const;
  void converse(int gateway) const;

  const IssuedSecrets& issued_;
  Fd listener_;
  std::optional<EventFd> stopped_;
  std::thread thread_;
};

}  // namespace cordon
