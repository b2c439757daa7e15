#pragma once

namespace cordon {

// The whole life of one sandbox's gateway. It starts as root, with its channel to cordond as standard input,
// and ends with the sandbox's launcher.
int run_gateway();

}  // namespace cordon
