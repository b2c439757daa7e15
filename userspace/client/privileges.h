#pragma once

namespace cordon {

// Under sudo, becomes the user who ran it, with that user's groups and home.
void become_invoking_user();

// For the command's own process: gives up every capability for good, and shuts the system calls that no LSM
// hook reaches.
void drop_privileges();

}  // namespace cordon
