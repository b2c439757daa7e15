// SPDX-License-Identifier: MIT OR GPL-2.0-only
// All of Cordon's programs, as one object so that they share their maps.

#include "absence.bpf.h"
#include "attributes.bpf.h"
#include "core_dumps.bpf.h"
#include "diversion.bpf.h"
#include "file_servers.bpf.h"
#include "files.bpf.h"
#include "gateway.bpf.h"
#include "ipc.bpf.h"
#include "loopback.bpf.h"
#include "mounts.bpf.h"
#include "moves.bpf.h"
#include "namespaces.bpf.h"
#include "network.bpf.h"
#include "packets.bpf.h"
#include "process.bpf.h"
#include "sigio.bpf.h"
#include "truncation.bpf.h"
#include "unix.bpf.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";
