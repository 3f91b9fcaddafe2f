/*
 * The first rule that fits explains an exit. Each names what it rests on: a function or counter of
 * YJIT's codegen.rs, or a SideExitReason of ZJIT. Advice says "Likely" where the evidence only
 * rules out the instruction's other guards, because invalidated code can exit at any instruction.
 */
#include "analysis/exits/exit_rules.h"

#include "util/text.h"

/* The JITs whose source the rules were checked against. */
enum jits {
	YJIT_3_3 = 1 << 0,
	YJIT_3_4 = 1 << 1,
	YJIT_4_0 = 1 << 2,
	ZJIT = 1 << 3,
	YJIT_FROM_3_4 = YJIT_3_4 | YJIT_4_0,
	YJIT = YJIT_3_3 | YJIT_FROM_3_4,
	BOTH = YJIT | ZJIT,
};

static const struct {
	const char *name, *series;
	enum jits bit;
} jits[] = {
	{ "yjit", "3.3.", YJIT_3_3 },
	{ "yjit", "3.4.", YJIT_3_4 },
	{ "yjit", "4.0.", YJIT_4_0 },
	{ "zjit", "4.0.", ZJIT },
};

#define BRANCHES "leave jump branchif branchunless branchnil"
#define OPERATORS                                                                                 \
	"opt_plus opt_minus opt_mult opt_div opt_mod opt_eq opt_neq opt_lt opt_le opt_gt opt_ge " \
	"opt_ltlt opt_and opt_or opt_succ opt_aref opt_aset"
#define PLAIN_CALLS "send opt_send_without_block invokesuper"
#define CALLS                                                                                  \
	PLAIN_CALLS " sendforward invokesuperforward opt_length opt_size opt_empty_p opt_not " \
		    "opt_nil_p opt_regexpmatch2"
#define LITERALS "putobject putobject_INT2FIX_0_ putobject_INT2FIX_1_"
/* YJIT always compiles these, and with no guard that can exit. */
#define UNGUARDED                                                                             \
	"nop pop dup swap setn topn adjuststack putnil putself putstring putchilledstring "   \
	"getlocal getlocal_WC_0 getlocal_WC_1 setlocal setlocal_WC_0 setlocal_WC_1 newarray " \
	"newhash newrange duparray duphash concatstrings anytostring getglobal setglobal "    \
	"defined"

#define INTERRUPT                                                                            \
	"Ruby stopped here to switch threads, or for a signal, a finalizer or a profiler's " \
	"timer. This line is not at fault, and needs no change."
#define OVERFLOW                                                                               \
	"The result is too large for a 63-bit integer. Keep the numbers smaller, for example " \
	"by masking them before this operation."
#define INVALIDATED                                                                            \
	"The compiled code was thrown away while it ran: a method or constant was redefined, " \
	"a TracePoint was enabled, or a binding was taken. Do such things during boot."

/* A rule fits if all that it sets does. `insns` and `calls` are words between spaces. */
struct exit_rule {
	enum exit_cause cause;
	enum jits jits;
	const char *insns, *calls, *receiver, *argument, *not_argument;
	uint32_t call_traits, evidence;
	bool is_traced;
	const char *advice;
};

#define RULE(cause_, jits_, insns_, ...)                                                      \
	{                                                                                     \
		.cause = EXIT_CAUSE_##cause_, .jits = (jits_), .insns = (insns_), __VA_ARGS__ \
	}
#define SEEN(what) .evidence = EVIDENCE_##what
/* The rules above have ruled out an interrupt, and what the instruction's check can show. */
#define BY_ELIMINATION .evidence = (EVIDENCE_NO_INTERRUPT | EVIDENCE_CHECKED)

static const struct exit_rule rules[] = {
	{ .cause = EXIT_CAUSE_UNKNOWN },

	/* The instruction is proof enough. Neither get_gen_fn nor iseq_to_hir has code for it. */
	RULE(TRACING, BOTH, NULL, .is_traced = true,
	     .advice = "A TracePoint, a debugger or coverage traces this line, and the JIT cannot "
		       "compile traced code. A TracePoint without a `target:` leaves it so even "
		       "when disabled: keep it out of the process."),
	RULE(UNSUPPORTED, BOTH, "once",
	     .advice = "The JIT cannot compile a regexp with /o (or END), so the rest of the "
		       "method runs in the interpreter. Build the regexp in a constant."),
	RULE(UNSUPPORTED, YJIT, "setblockparam",
	     .advice = "YJIT cannot compile an assignment to a &block parameter. Assign to "
		       "another local variable."),
	RULE(UNSUPPORTED, YJIT, "opt_aset_with",
	     .advice = "YJIT cannot compile `hash[\"literal\"] = value`. Add "
		       "`# frozen_string_literal: true` to the file."),
	RULE(UNSUPPORTED, BOTH, "defineclass definemethod definesmethod setconstant",
	     .advice = "The JIT cannot compile the definition of a class, method or constant. "
		       "Define it once, outside hot code."),
	RULE(UNSUPPORTED, BOTH, "newarraykwsplat pushtoarraykwsplat",
	     .advice = "The JIT cannot compile `**hash` in an array literal. Append the hash "
		       "instead."),
	RULE(UNSUPPORTED, ZJIT,
	     "checkmatch checktype concatarray getblockparam getconstant invokesuperforward "
	     "setblockparam splatkw throw",
	     .advice = "ZJIT cannot compile this instruction yet, so the rest of the method runs "
		       "in the interpreter. Keep it out of hot code, or use YJIT."),

	/* gen_check_ints, also before each call of a C method; ZJIT's Interrupt */
	RULE(INTERRUPT, BOTH, BRANCHES, SEEN(INTERRUPT), .advice = INTERRUPT),
	RULE(INTERRUPT, YJIT, CALLS " " OPERATORS " objtostring", SEEN(INTERRUPT),
	     .advice = INTERRUPT),

	/* gen_getspecial; UnknownSpecialVariable */
	RULE(UNSUPPORTED, BOTH, "getspecial", SEEN(FLIP_FLOP),
	     .advice = "The JIT cannot compile a flip-flop, which is a range used as a condition. "
		       "Keep its state in a variable."),
	/* expandarray_splat and expandarray_postarg; UnhandledYARVInsn */
	RULE(UNSUPPORTED, BOTH, "expandarray", SEEN(REST),
	     .advice = "The JIT cannot compile a multiple assignment with a `*rest`. Index the "
		       "array, and take the rest with `drop`."),

	/* The *_overflow counters and Fixnum*Overflow. In YJIT, a `*` that overflows is a call. */
	RULE(OVERFLOW, BOTH, "opt_plus opt_minus opt_succ opt_ltlt", SEEN(OVERFLOW),
	     .advice = OVERFLOW),
	RULE(OVERFLOW, ZJIT, "opt_mult", SEEN(OVERFLOW), .advice = OVERFLOW),
	/* fuse_putobject_opt_ltlt */
	RULE(OVERFLOW, YJIT_FROM_3_4, LITERALS, SEEN(OVERFLOW),
	     .advice = "The result of the `<<` after this literal is too large for a 63-bit "
		       "integer. Mask the value before shifting it."),
	/* opt_div_zero and opt_mod_zero; FixnumDivByZero and FixnumModByZero */
	RULE(ZERO_DIVISION, BOTH, "opt_div opt_mod", SEEN(ZERO_DIVISOR),
	     .advice = "This divides by zero. Test the divisor instead of rescuing the error."),

	/* opt_getconstant_path_multi_ractor; assume_single_ractor_mode in ZJIT */
	RULE(RACTOR, YJIT_3_3, "opt_getconstant_path", SEEN(RACTORS),
	     .advice = "Once a process has made a Ractor, Ruby 3.3's YJIT cannot compile the "
		       "reading of a constant. Use Ruby 3.4 or later, or no Ractors."),
	RULE(RACTOR, ZJIT, "getinstancevariable setinstancevariable", SEEN(RACTORS),
	     .advice = "Once a process has made a Ractor, ZJIT cannot compile the use of an "
		       "instance variable. Use YJIT, or no Ractors."),
	/*
	 * invalidate_constant_ic_fill, assume_stable_constant_names and
	 * opt_getconstant_path_ic_miss
	 */
	RULE(CONSTANT_CACHE, YJIT, "opt_getconstant_path", BY_ELIMINATION,
	     .advice = "Likely this constant was first read here after the method was compiled: "
		       "run this line once during boot. Otherwise a constant of that name keeps "
		       "being set, or the line runs inside several singleton classes."),

	/* GuardShape. YJIT calls the VM when it has seen too many shapes, and does not exit. */
	RULE(FROZEN, BOTH, "setinstancevariable", SEEN(FROZEN),
	     .advice = "This sets an instance variable of a frozen object. Test `frozen?` instead "
		       "of rescuing the error."),
	RULE(SHAPE, ZJIT, "getinstancevariable setinstancevariable definedivar", BY_ELIMINATION,
	     .advice = "Likely this object has other instance variables, or another order of "
		       "them, than ZJIT compiled for. Set them all in `initialize`, in one order."),
	/* setivar_frozen */
	RULE(FROZEN, YJIT, "setinstancevariable", BY_ELIMINATION,
	     .advice = "Likely the object was frozen when YJIT compiled this, so it exits for "
		       "every object. Test `frozen?` instead of rescuing the error."),

	/* gbpp_block_param_modified. The interpreter sets that flag for any but a literal block. */
	RULE(BLOCK_PARAMETER, YJIT, "getblockparamproxy", SEEN(BLOCK_IS_OBJECT),
	     .advice = "An earlier use has turned the &block parameter into an ordinary value, and "
		       "YJIT cannot then call it or pass it on. Copy it to a local variable "
		       "first, and use only that."),
	/* gbpp_unsupported_type */
	RULE(BLOCK_PARAMETER, YJIT, "getblockparamproxy", BY_ELIMINATION,
	     .advice = "Likely a caller passed a Symbol as the block, as in `&:name`. Pass "
		       "`{ |item| item.name }` there instead."),
	/* BlockParamProxyModified and BlockParamProxyNotIseqOrIfunc */
	RULE(BLOCK_PARAMETER, ZJIT, "getblockparamproxy", BY_ELIMINATION,
	     .advice = "Likely the &block parameter is nil, a Proc or a Symbol: ZJIT compiles it "
		       "only for a literal block. Use `yield` and `block_given?`."),
	/* gbp_wb_required */
	RULE(BLOCK_PARAMETER, YJIT, "getblockparam", SEEN(NO_INTERRUPT),
	     .advice = "Likely the &block parameter is first used as a value after a Proc or "
		       "binding has captured the method's variables. Copy it to a local variable "
		       "on the method's first line."),

	/* expandarray_chain_max_depth; GuardBitEquals */
	RULE(ARRAY_LENGTH, BOTH, "expandarray", .receiver = "Array", BY_ELIMINATION,
	     .advice = "Likely this multiple assignment gets arrays of other lengths than it has "
		       "variables. Index the array instead."),
	/* invokeblock_iseq_arg0_wrong_len and invokeblock_iseq_arg0_not_array */
	RULE(ARRAY_LENGTH, YJIT, "invokeblock", SEEN(NO_INTERRUPT),
	     .advice = "Likely the block is written as `|first,|`, which YJIT compiles only for "
		       "an array of one element. Write `|pair|`, and index it."),

	/* expandarray_not_array and expandarray_to_ary; GuardType */
	RULE(OPERAND_TYPE, BOTH, "expandarray", BY_ELIMINATION,
	     .advice = "Likely this multiple assignment exits because its value is not an Array. "
		       "Always give it an Array."),
	/* opt_aref_arg_not_fixnum */
	RULE(OPERAND_TYPE, YJIT, "opt_aref", .receiver = "Array", .not_argument = "Integer",
	     BY_ELIMINATION,
	     .advice = "Likely `[]` was compiled for an Integer index, and now gets another "
		       "class. Give each its own line of code, or use `slice` for a Range."),
	/* opt_aref_with_qundef */
	RULE(OPERAND_TYPE, YJIT, "opt_aref_with", BY_ELIMINATION,
	     .advice = "Likely `object[\"literal\"]` exits because the object is no plain Hash. "
		       "Add `# frozen_string_literal: true` to the file."),
	/* jit_rb_int_equal */
	RULE(OPERAND_TYPE, YJIT, "opt_eq opt_send_without_block",
	     .calls = "== ===", .receiver = "Integer", .not_argument = "Integer", BY_ELIMINATION,
	     .advice = "Likely an Integer is compared with another class, which YJIT compiles "
		       "only the other way round. Swap the two sides, or use `nil?` for nil."),
	/* guard_send_not_string in jit_rb_str_concat */
	RULE(OPERAND_TYPE, YJIT, "opt_ltlt", .receiver = "String", BY_ELIMINATION,
	     .advice = "Likely `<<` appends both Strings and other classes here. Give each its "
		       "own line of code."),
	/* splatkw_not_hash and splatkw_not_nil */
	RULE(OPERAND_TYPE, YJIT_FROM_3_4, "splatkw", BY_ELIMINATION,
	     .advice = "Likely `**` gets both nil and hashes. Always give it a Hash."),
	/* ObjToStringFallback and GuardType */
	RULE(OPERAND_TYPE, ZJIT, "objtostring", BY_ELIMINATION,
	     .advice = "Likely this interpolation sees several classes. Call `to_s` on the value "
		       "yourself."),
	/* GuardType */
	RULE(OPERAND_TYPE, ZJIT, OPERATORS, BY_ELIMINATION,
	     .advice = "Likely ZJIT compiled this for other classes, which it saw first. Give "
		       "each class its own line of code."),

	/* These run out of jit_chain_guard's versions, and have no dynamic dispatch to turn to. */
	RULE(MEGAMORPHIC, YJIT, "opt_neq", BY_ELIMINATION,
	     .advice = "Likely `!=` sees more than five classes here, or an object with a "
		       "singleton class. Write `!(a == b)`, which has no such limit."),
	RULE(MEGAMORPHIC, YJIT, "objtostring", BY_ELIMINATION,
	     .advice = "Likely this interpolation sees more than five classes, or an object with "
		       "a singleton class. Call `to_s` on the value yourself."),
	RULE(MEGAMORPHIC, YJIT, "opt_aref opt_aset opt_eq opt_new", BY_ELIMINATION,
	     .advice = "Likely this line sees more classes than YJIT makes versions for. Give "
		       "the commonest their own lines of code."),
	/* opt_case_dispatch_megamorphic */
	RULE(MEGAMORPHIC, YJIT_3_3, "opt_case_dispatch", BY_ELIMINATION,
	     .advice = "Likely this `case` over integers sees more than 20 values, counting those "
		       "that go to `else`. Use `if`, a lookup in a Hash, or Ruby 3.4 or later."),

	/* guard_send_is_a_class_mismatch and guard_send_instance_of_class_mismatch */
	RULE(ARGUMENTS, YJIT, PLAIN_CALLS, .calls = "is_a? kind_of? instance_of?", BY_ELIMINATION,
	     .advice = "Likely the class in the argument varies: YJIT compiles for the first that "
		       "it sees. Write `klass === object`, or compare `object.class`."),
	/* getbyte_idx_negative and getbyte_idx_out_of_bounds */
	RULE(ARGUMENTS, BOTH, PLAIN_CALLS, .calls = "getbyte", .receiver = "String", BY_ELIMINATION,
	     .advice = "Likely the index is negative or past the end. Keep it from 0 to below "
		       "`bytesize`."),
	/* lshift_amt_changed */
	RULE(ARGUMENTS, YJIT_3_3, "opt_ltlt", .receiver = "Integer", .argument = "Integer",
	     BY_ELIMINATION,
	     .advice = "Likely the amount of this shift varies: Ruby 3.3's YJIT compiles for the "
		       "first that it sees. Multiply instead, or use Ruby 3.4 or later."),
	/* guard_send_splatarray_*, guard_send_splat_not_array and send_*_kw_splat_non_nil */
	RULE(ARGUMENTS, YJIT, PLAIN_CALLS, .call_traits = CALL_HAS_SPLAT, BY_ELIMINATION,
	     .advice = "Likely the splat varies from call to call: in length, in whether it ends "
		       "in keywords, or between nil and a Hash. Pass the arguments one by one, or "
		       "as one array."),
	/* guard_send_cfunc_block_not_nil */
	RULE(ARGUMENTS, YJIT_FROM_3_4, PLAIN_CALLS, .call_traits = CALL_PASSES_BLOCK,
	     BY_ELIMINATION,
	     .advice = "Likely the &argument was nil when YJIT compiled this call, and now is "
		       "not. Give the call without a block its own line of code."),

	/* assume_bop_not_redefined; BOPRedefined */
	RULE(REDEFINED, BOTH, "opt_str_freeze opt_str_uminus opt_ary_freeze opt_hash_freeze",
	     SEEN(NO_INTERRUPT),
	     .advice = "Likely `freeze` or `-@` was redefined on a core class. Remove that patch."),
	/* jit_ensure_block_entry_exit and record_global_inval_patch; PatchPoint */
	RULE(INVALIDATED, YJIT, UNGUARDED, .advice = INVALIDATED),
	RULE(INVALIDATED, YJIT, BRANCHES " " LITERALS, SEEN(NO_INTERRUPT), .advice = INVALIDATED),
	RULE(INVALIDATED, ZJIT, "opt_getconstant_path", BY_ELIMINATION, .advice = INVALIDATED),

	RULE(UNKNOWN, ZJIT, NULL, SEEN(NO_INTERRUPT),
	     .advice = "Nothing at this exit tells why. A run with --zjit-stats counts the "
		       "reasons."),
	RULE(UNKNOWN, YJIT, NULL, SEEN(NO_INTERRUPT),
	     .advice = "Nothing at this exit tells why. A run with --yjit-stats counts the "
		       "reasons."),
	RULE(UNKNOWN, BOTH, NULL, SEEN(INTERRUPT)),
	RULE(UNKNOWN, BOTH, NULL,
	     .advice = "An older rbloupe made this recording, without the evidence that tells "
		       "why. Record again."),
};

#define AS_NAME(name, word) word,

const char *const exit_cause_names[EXIT_CAUSE_COUNT] = { EXIT_CAUSES(AS_NAME) };

/* One exit, in the terms of the rules. */
struct exit_facts {
	enum jits jit;
	const char *insn, *call, *receiver, *argument;
	uint32_t call_traits, evidence;
	bool is_traced;
};

static enum jits jit_of(const struct process *process)
{
	for (size_t i = 0; i < ARRAY_SIZE(jits); i++)
		if (strcmp(process->jit, jits[i].name) == 0 &&
		    text__after(process->ruby, jits[i].series))
			return jits[i].bit;
	return 0;
}

static bool has_word(const char *words, const char *word)
{
	size_t length = strlen(word);

	for (const char *at = words; length && (at = strstr(at, word)); at++)
		if ((at == words || at[-1] == ' ') && (!at[length] || at[length] == ' '))
			return true;
	return false;
}

static bool fits_but_for_classes(const struct exit_rule *rule, const struct exit_facts *seen)
{
	return (rule->jits & seen->jit) && rule->is_traced == seen->is_traced &&
	       (seen->evidence & rule->evidence) == rule->evidence &&
	       (seen->call_traits & rule->call_traits) == rule->call_traits &&
	       (!rule->insns || has_word(rule->insns, seen->insn)) &&
	       (!rule->calls || has_word(rule->calls, seen->call));
}

static bool fits_classes(const struct exit_rule *rule, const struct exit_facts *seen)
{
	return (!rule->receiver || strcmp(rule->receiver, seen->receiver) == 0) &&
	       (!rule->argument || strcmp(rule->argument, seen->argument) == 0) &&
	       (!rule->not_argument || strcmp(rule->not_argument, seen->argument) != 0);
}

uint32_t exit_rules__match(const struct profile *profile, const struct counted *exits)
{
	struct operands operands = profile__operands(profile, exits->operands);
	struct exit_facts seen = {
		.jit = jit_of(profile__process_of(profile, exits->thread)),
		.insn = profile__name(profile, exits->insn),
		.call = profile__name(profile, operands.call),
		.receiver = profile__name(profile, operands.receiver),
		.argument = profile__name(profile, operands.argument),
		.call_traits = operands.call_traits,
		.evidence = exits->evidence,
	};
	/* What stands in for a class is in brackets. */
	bool has_classes = seen.receiver[0] != '(' && seen.argument[0] != '(';

	seen.is_traced = text__after(seen.insn, "trace_");
	seen.insn = text__after(seen.insn, "trace_") ?: seen.insn;
	seen.insn = text__after(seen.insn, "zjit_") ?: seen.insn;
	for (uint32_t i = 0; seen.insn[0] && i < ARRAY_SIZE(rules); i++) {
		if (!fits_but_for_classes(&rules[i], &seen))
			continue;
		if (rules[i].receiver && !has_classes) /* It can be neither shown nor ruled out. */
			seen.evidence &= ~(uint32_t)EVIDENCE_CHECKED;
		else if (fits_classes(&rules[i], &seen))
			return i;
	}
	return 0;
}

enum exit_cause exit_rules__cause(uint32_t rule)
{
	return rules[rule].cause;
}

const char *exit_rules__advice(uint32_t rule)
{
	return rules[rule].advice;
}
