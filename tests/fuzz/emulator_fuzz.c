/* Any bytes, as a function, end within bounds and change nothing outside the emulator. */
#include <stdlib.h>

#include "../unit/emulator_support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size && !emulate(data, size).image_intact)
		abort();
	return 0;
}
