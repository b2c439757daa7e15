#pragma once

struct bpf_object;
struct btf;

namespace cordon {

// Turns on the programs whose hook has, in this kernel, the arguments that they expect. Throws if a needed
// hook is missing or has another form: a program that misreads its arguments may load, and refuse nothing.
void choose_programs(bpf_object& object, const btf& kernel_types);

}  // namespace cordon
