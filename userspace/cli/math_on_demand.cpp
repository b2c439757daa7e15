// The functions of libm that `cordon` or its libraries call, though never on the way to a plain start.
#include "base/on_demand.h"

#pragma GCC visibility push(hidden)
extern "C" {
double log10(double value) noexcept { return CORDON_ON_DEMAND("libm.so.6", log10)(value); }
long long llround(double value) noexcept { return CORDON_ON_DEMAND("libm.so.6", llround)(value); }
int fegetround() noexcept { return CORDON_ON_DEMAND("libm.so.6", fegetround)(); }
int fesetround(int mode) noexcept { return CORDON_ON_DEMAND("libm.so.6", fesetround)(mode); }
}
#pragma GCC visibility pop
