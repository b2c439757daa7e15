#pragma once

#include "cli/arguments.h"

namespace cordon {

// One file implements each subcommand. Each gives the exit status.

int run_command(const Arguments& arguments);
int why_command(const Arguments& arguments);
int check_command(const Arguments& arguments);
int doctor_command(const Arguments& arguments);
int tail_command(const Arguments& arguments);
int watch_command(const Arguments& arguments);
int answer_command(const Arguments& arguments);
int exec_subcommand(const Arguments& arguments);
int ps_command(const Arguments& arguments);
int kill_command(const Arguments& arguments);
int allow_command(const Arguments& arguments);
int update_command(const Arguments& arguments);
int init_command(const Arguments& arguments);
int learn_command(const Arguments& arguments);
int srt_command(const Arguments& arguments);
int import_command(const Arguments& arguments);
int schema_command(const Arguments& arguments);
int presets_command(const Arguments& arguments);
int state_command(const Arguments& arguments);
int attach_command(const Arguments& arguments);
int detach_command(const Arguments& arguments);
int reload_command(const Arguments& arguments);
int metrics_command(const Arguments& arguments);
int log_command(const Arguments& arguments);
int report_command(const Arguments& arguments);

}  // namespace cordon
