/*
 * A page cannot be read while the kernel moves it, as when it compacts memory. The thread would
 * wait for it, so a probe that counts exactly does too, and then reads again.
 */
#pragma once

#include "core/maps.h"

#define MAX_PAGE_WAITS 3

/* Waits longer for each `try`, from 0. False if it does not. Not for samples, which cannot wait. */
int wait_for_pages(__u32 try, int has_budget);
