#pragma once

#include "protocol/worker.h"
#include "worker/table_cache.h"

namespace cordon {

MountTable mount_table_of(const MountTexts& mounts);

struct CompiledPolicy {
  CompileReply reply;
  std::shared_ptr<const TableTemplate> base;  // of the reply's patch, if a table was asked for
  Policy policy;
};

// These throw for a wrong rule, and past a limit: the client may be anyone's program.
CompiledPolicy compile_for_daemon(const CompileRequest& request, TableCache& cache);
CompileReply resolve_for_daemon(const ResolveRequest& request, int root);

}  // namespace cordon
