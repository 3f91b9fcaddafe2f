/* Each rule for YJIT names the function of its codegen.rs, or the counter, that it rests on. */
#include "report/advice.h"

#define OPERATORS                                                                                 \
	"opt_plus opt_minus opt_mult opt_div opt_mod opt_eq opt_neq opt_lt opt_le opt_gt opt_ge " \
	"opt_ltlt opt_and opt_or opt_succ opt_aset"
#define CALLS "send opt_send_without_block sendforward invokesuper invokesuperforward opt_new"
#define UNARY_CALLS "opt_length opt_size opt_empty_p opt_not opt_nil_p opt_regexpmatch2"

#define OVERFLOW                                                                         \
	"Likely integer overflow: the result does not fit in a 63-bit Fixnum. Keep the " \
	"operands smaller, for example by masking before the operation."

/* A rule applies if all that it sets does. `insns` and `calls` are words between spaces. */
struct rule {
	const char *insns, *calls, *receiver, *argument;
	uint32_t call_traits;
	const char *advice;
};

static const struct rule yjit_rules[] = {
	/* get_gen_fn has no code for these. */
	{ "once", .advice = "YJIT cannot compile `once`, which a regexp with /o (or END) uses, so "
			    "the rest of the method runs in the interpreter. Build the regexp in "
			    "a constant." },
	{ "setblockparam", .advice = "YJIT cannot compile an assignment to a &block parameter. "
				     "Assign to another local variable." },
	{ "opt_aset_with", .advice = "YJIT cannot compile hash[\"literal\"] = value. Add "
				     "`# frozen_string_literal: true` to the file." },
	{ "defineclass definemethod definesmethod setconstant",
	  .advice = "YJIT cannot compile the definition of a class, method or constant. Define it "
		    "once, outside hot code." },
	{ "setspecial", .advice = "YJIT cannot compile a flip-flop. Keep its state in a local." },
	{ "newarraykwsplat pushtoarraykwsplat",
	  .advice = "YJIT cannot compile **splat in an array literal. Append the hash instead." },

	/* opt_plus_overflow, opt_minus_overflow, opt_mult_overflow and opt_succ_overflow */
	{ "opt_plus opt_minus opt_mult", NULL, "Integer", "Integer", .advice = OVERFLOW },
	{ "opt_succ", NULL, "Integer", .advice = OVERFLOW },
	/* lshift_overflow; 3.3 also has lshift_amount_changed */
	{ "opt_ltlt", NULL, "Integer", "Integer",
	  .advice = "Likely the shift overflows a 63-bit Fixnum, or its amount varies. Mask the "
		    "value before shifting it." },
	/* fuse_putobject_opt_ltlt */
	{ "putobject putobject_INT2FIX_0_ putobject_INT2FIX_1_", "<<", "Integer",
	  .advice = "Likely the `<<` after this literal overflows a 63-bit Fixnum: YJIT compiles "
		    "both as one, and exits at the literal. Mask the value before shifting it." },
	{ "putobject putobject_INT2FIX_0_ putobject_INT2FIX_1_", "<<",
	  .advice = "Likely the `<<` after this literal was compiled for a Fixnum, and now gets "
		    "another class. Give each class its own line of code." },
	/* opt_div_zero and opt_mod_zero */
	{ "opt_div opt_mod", NULL, "Integer", "Integer",
	  .advice = "Likely a division by zero. Test the divisor instead of rescuing the error." },
	/* opt_aref_arg_not_fixnum, opt_aref_not_array and opt_aref_not_hash */
	{ "opt_aref", NULL, "Array",
	  .advice = "Likely `[]` was compiled for a Fixnum index, and now gets another class. Give "
		    "each its own line of code, or use `slice` for a Range." },
	{ "opt_aref", .advice =
			      "Likely `[]` sees too many kinds of receiver beside Array and Hash. "
			      "Give each its own line of code." },
	/* opt_aref_with_qundef */
	{ "opt_aref_with", .advice = "Likely x[\"literal\"] on something other than a plain Hash. "
				     "Add `# frozen_string_literal: true` to the file." },
	/* guard_two_fixnums, guard_send_not_fixnum_or_flonum and guard_send_not_string */
	{ OPERATORS, .advice = "Likely the operator was compiled for other classes than these. "
			       "Convert the operands to one class first." },

	/* guard_send_splatarray_length_not_equal, guard_send_splatarray_last_ruby2_keywords */
	{ CALLS, .call_traits = CALL_HAS_SPLAT,
	  .advice = "Likely the splat varies in length, is not an Array, or ends in a "
		    "ruby2_keywords hash. Pass the arguments one by one, or as one array." },
	/* guard_send_block_arg_type and guard_send_cfunc_block_not_nil */
	{ CALLS, .call_traits = CALL_PASSES_BLOCK,
	  .advice = "Likely the &argument varies between nil, a Proc and a Symbol. Pass one kind, "
		    "or a literal block." },
	/* guard_send_is_a_class_mismatch and guard_send_instance_of_class_mismatch */
	{ CALLS, "is_a? kind_of? instance_of?",
	  .advice = "Likely the class in the argument varies: YJIT compiles for the first that it "
		    "sees. Write `klass === object`, or compare `object.class`." },
	/* guard_send_respond_to_mid_mismatch */
	{ CALLS, "respond_to?",
	  .advice = "Likely the name in the argument varies. Use a literal name at each call." },
	/* getbyte_idx_negative and getbyte_idx_out_of_bounds */
	{ CALLS, "getbyte",
	  .advice = "Likely the index is negative or past the end. Compare it "
		    "with `bytesize` first." },
	/* gen_opt_new has no fallback for guard_send_klass_megamorphic. */
	{ "opt_new", .advice = "Likely this `new` is megamorphic: it sees more than five classes. "
			       "Give the commonest their own lines of code." },
	/* guard_send_interrupted and the jit_rb_* functions; see also send_megamorphic */
	{ CALLS " " UNARY_CALLS,
	  .advice = "Likely a core method got an argument that it was not compiled for, an "
		    "interrupt was pending, or the call was invalidated. Megamorphic and "
		    "unsupported calls mostly use dynamic dispatch, and do not exit." },
	/* invokeblock_iseq_arg0_not_array and invokeblock_iseq_arg0_wrong_len */
	{ "invokeblock", .advice = "Likely the block spreads an array whose length varies over its "
				   "parameters. Take one parameter, and index it." },

	/* gen_getblockparamproxy and gbp_wb_required */
	{ "getblockparamproxy",
	  .advice = "Likely the &block parameter was already used as a Proc object, or the block "
		    "is a Symbol. Use `yield` and `block_given?`, or copy it to a local first." },
	{ "getblockparam", .advice = "Likely the &block parameter is read after a Proc or binding "
				     "captured the frame. Copy it to a local first." },
	/* gen_expandarray */
	{ "expandarray",
	  .advice = "Likely a multiple assignment with a *rest, from arrays of many lengths, or "
		    "from a mix of arrays and other objects. Index the array instead." },
	/* splatkw_not_hash and splatkw_not_nil */
	{ "splatkw", .advice = "Likely **splat gets both nil and hashes. Always pass a Hash." },
	/* opt_case_dispatch_megamorphic */
	{ "opt_case_dispatch",
	  .advice =
		  "Likely a `case` over integers sees more than 20 values, counting those that "
		  "go to `else`. Look the value up in an Array or Hash, or use Ruby 3.4 or later, "
		  "which compiles the rest too." },
	/* invalidate_constant_ic_fill, opt_getconstant_path_ic_miss and
	   assume_stable_constant_names */
	{ "opt_getconstant_path",
	  .advice = "Likely this constant was first read here after the method was compiled: run "
		    "this line once during boot. Else a constant of that name keeps being set, or "
		    "the code runs under several lexical scopes." },
	/* gen_set_ivar */
	{ "setinstancevariable",
	  .advice = "Likely self was frozen when this was compiled, or has too many shapes. Set "
		    "all instance variables in `initialize`, in one order." },
	/* objtostring_not_string */
	{ "objtostring", .advice = "Likely this interpolation sees too many classes. Call `to_s` "
				   "on the value yourself." },
	/* assume_bop_not_redefined */
	{ "opt_str_freeze opt_str_uminus opt_ary_freeze opt_hash_freeze",
	  .advice = "Likely `freeze` or `-@` was redefined on a core class. Remove that patch." },
	/* gen_check_ints */
	{ "leave jump branchif branchunless branchnil",
	  .advice = "Likely an interrupt: a thread switch, a signal, a finalizer or a profiler's "
		    "timer. A few hundred a second are normal." },
	/* jit_ensure_block_entry_exit */
	{ .advice = "Likely invalidated code: a method or constant was redefined, a TracePoint was "
		    "enabled, or a binding captured the frame. Do such things during boot." },
};

static const struct rule zjit_rules[] = {
	{ "opt_ltlt", NULL, "Integer", "Integer", .advice = OVERFLOW },
	{ "opt_plus opt_minus opt_mult", NULL, "Integer", "Integer", .advice = OVERFLOW },
	{ "getinstancevariable setinstancevariable definedivar",
	  .advice = "Likely self has another shape than the one that ZJIT profiled. Set all "
		    "instance variables in `initialize`, in one order." },
	{ OPERATORS " opt_aref " CALLS " " UNARY_CALLS,
	  .advice = "Likely these classes differ from the ones that ZJIT profiled, or it cannot "
		    "compile this kind of call. Give each class its own line of code." },
	{ .advice = "Likely ZJIT cannot compile this instruction or this method, or the code was "
		    "invalidated. --zjit-stats gives the reasons." },
};

static bool has_word(const char *words, const char *word)
{
	size_t length = strlen(word);

	for (const char *at = words; length && (at = strstr(at, word)); at++)
		if ((at == words || at[-1] == ' ') && (!at[length] || at[length] == ' '))
			return true;
	return false;
}

static bool is_named(const struct profile *profile, uint32_t name, const char *wanted)
{
	return !wanted || strcmp(profile__name(profile, name), wanted) == 0;
}

static bool is_about(const struct rule *rule, const char *insn, const char *call)
{
	return (!rule->insns || has_word(rule->insns, insn)) &&
	       (!rule->calls || has_word(rule->calls, call));
}

static bool fits(const struct rule *rule, const struct profile *profile,
		 const struct operands *operands)
{
	return is_named(profile, operands->receiver, rule->receiver) &&
	       is_named(profile, operands->argument, rule->argument) &&
	       (operands->call_traits & rule->call_traits) == rule->call_traits;
}

/* What stands in for a class is in brackets. */
static bool is_class(const char *name)
{
	return name[0] && name[0] != '(';
}

const char *advice__for_exit(const struct profile *profile, const char *jit, const char *insn,
			     const struct operands *operands)
{
	bool is_zjit = strcmp(jit, "zjit") == 0;
	const struct rule *rule = is_zjit ? zjit_rules : yjit_rules;

	if (!insn[0] || (!is_zjit && strcmp(jit, "yjit") != 0))
		return NULL;
	if (strncmp(insn, "trace_", strlen("trace_")) == 0)
		return "A TracePoint, a debugger or coverage traces this code, which the JIT "
		       "cannot "
		       "compile. Once enabled, it stays so: keep it out of the process.";
	if (strncmp(insn, "zjit_", strlen("zjit_")) == 0)
		insn += strlen("zjit_");
	/* The last rule of each table applies to all. */
	for (;; rule++) {
		if (!is_about(rule, insn, profile__name(profile, operands->call)))
			continue;
		if (rule->receiver && !is_class(profile__name(profile, operands->receiver)))
			return NULL;
		if (fits(rule, profile, operands))
			return rule->advice;
	}
}
