/*
 * Follows each Ruby source file that probe.sh compiles. DWARF does not show macros, so the compiler
 * confirms those that the walker takes for granted.
 */
#include "../../include/ruby_constants.h"

#define CONFIRM(macro, value) _Static_assert((macro) == (value), #macro " has changed")

#ifdef PROBE_gc
CONFIRM(VM_ENV_DATA_INDEX_ME_CREF, -2);
CONFIRM(VM_ENV_DATA_INDEX_SPECVAL, -1);
CONFIRM(VM_ENV_DATA_INDEX_FLAGS, 0);
CONFIRM(IMEMO_MASK, RUBY_IMEMO_MASK);
CONFIRM(SIZEOF_VALUE, RUBY_VALUE_SIZE);
#endif

#ifdef PROBE_symbol
/* A constant variable, which no assertion can read: another value divides by zero here. */
const int id_entry_unit_is_unchanged = 1 / (ID_ENTRY_UNIT == RUBY_ID_ENTRY_UNIT);
#endif

#if defined(PROBE_iseq) && VM_INSN_INFO_TABLE_IMPL == 2
CONFIRM(IMMEDIATE_TABLE_SIZE, RUBY_RANK_IMMEDIATE_POSITIONS);
CONFIRM(imm_block_rank_get(~0ULL, 0), (1 << RUBY_RANK_IMMEDIATE_BITS) - 1);
CONFIRM(imm_block_rank_get(1ULL << RUBY_RANK_IMMEDIATE_BITS, 1), 1);
CONFIRM(small_block_rank_get(~0ULL, 1), (1 << RUBY_RANK_SMALL_BITS) - 1);
CONFIRM(small_block_rank_get(1ULL << RUBY_RANK_SMALL_BITS, 2), 1);
#endif
