#pragma once

#include <string>

#include "client/run.h"
#include "policy/loader.h"

namespace cordon {

// One file implements each subcommand. Each gives the exit status.

int run_command(const PolicyChoice& choice, const RunOptions& options, bool dry_run);
int why_command(const PolicyChoice& choice, const std::string& name, const std::string& question,
                const std::string& target);
int check_command(const std::string& policy);
int doctor_command(bool json, bool fix);
int tail_command(const std::string& name, bool json);
int ps_command(bool json);
int kill_command(const std::string& name);

}  // namespace cordon
