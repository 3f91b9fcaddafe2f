#include "core/maps.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

const volatile struct settings settings;
struct shared_state shared;
