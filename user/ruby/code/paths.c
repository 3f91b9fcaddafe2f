#include "ruby/code/paths.h"

#include <stdlib.h>

#define MAX_PREDECESSORS 32
#define MAX_PENDING 256
#define MAX_SEARCH_STEPS 512
#define MAX_PROVER_STEPS 4000000 /* Ruby 4.0 takes a sixteenth of this */

struct jump {
	uint64_t target;
	const struct instruction *from;
};

void prover__set_code(struct prover *prover, const struct code *code)
{
	prover->code = code;
	prover->jump_count = 0;
	for (size_t i = 0; i < code->count; i++) {
		const struct instruction *at = &code->instructions[i];

		if (at->target && at->flow != FLOW_CALL)
			ARRAY_PUSH(prover->jumps, prover->jump_count, prover->jump_capacity,
				   (struct jump){ at->target, at });
	}
	SORT(prover->jumps, prover->jump_count, by_leading_key);
}

void prover__free(struct prover *prover)
{
	free(prover->jumps);
	*prover = (struct prover){ 0 };
}

bool prover__gave_up(const struct prover *prover)
{
	return prover->steps > MAX_PROVER_STEPS;
}

struct predecessors {
	const struct instruction *items[MAX_PREDECESSORS];
	size_t count;
	bool overflowed;
};

static void add(struct predecessors *list, const struct instruction *instruction)
{
	if (list->count == MAX_PREDECESSORS)
		list->overflowed = true;
	else
		list->items[list->count++] = instruction;
}

static struct predecessors predecessors_of(const struct prover *prover,
					   const struct instruction *of)
{
	size_t first = count_up_to_key(prover->jumps, prover->jump_count, sizeof(*prover->jumps),
				       of->address - 1);
	struct predecessors list = { 0 };

	if (of != prover->code->instructions && of[-1].address + of[-1].size == of->address &&
	    of[-1].flow != FLOW_JUMP && of[-1].flow != FLOW_STOP)
		add(&list, of - 1);
	for (size_t i = first;
	     i < prover->jump_count && prover->jumps[i].target == of->address && !list.overflowed;
	     i++)
		add(&list, prover->jumps[i].from);
	return list;
}

/* Whether control passes from `branch` to `to` as `yes` would take it: 1, 0, or -1 if unknown. */
static int outcome(const struct instruction *branch, const struct instruction *to, enum effect yes,
		   enum effect no)
{
	if (branch->target == branch->address + branch->size ||
	    (branch->effect != yes && branch->effect != no))
		return -1;
	return (branch->target == to->address) == (branch->effect == yes);
}

int paths__zero_flag(const struct instruction *branch, const struct instruction *to)
{
	return outcome(branch, to, EFFECT_IF_EQUAL, EFFECT_IF_UNEQUAL);
}

int paths__zero_operand(const struct instruction *branch, const struct instruction *to)
{
	return outcome(branch, to, EFFECT_IF_ZERO, EFFECT_IF_NOT_ZERO);
}

static bool compares_with(const struct instruction *instruction, uint64_t constant)
{
	return instruction->effect == EFFECT_COMPARE &&
	       instruction->operands[1].kind == OPERAND_CONSTANT &&
	       (uint64_t)instruction->operands[1].value == constant;
}

bool paths__compares(const struct instruction *instruction, int reg, uint64_t constant)
{
	return operand__is_register(instruction->operands, reg) &&
	       instruction->operands[0].size == 8 && compares_with(instruction, constant);
}

/* A point on a path that is being followed backward, and what is known to hold just before it. */
struct path_point {
	const struct instruction *at;
	int reg;	   /* that holds the value; none while a judge has not named one */
	int zero_flag;	   /* 1, 0, or -1 if unknown */
	int zero_operand;  /* likewise, as this very branch has found its operand */
	bool lost_return;  /* RETURN_KEEPER changes between here and the path's end */
	uint32_t non_null; /* registers that a test has found not to be 0 */
	uint32_t zeros;	   /* registers whose low halves a test has found to be 0 */
};

enum proof {
	GO_ON,
	PROVED,
	IMPOSSIBLE, /* the condition cannot hold on this path */
	REFUTED,
};

struct backward_search {
	struct prover *prover;
	uint64_t qundef;
	uint64_t entry; /* at which a path may begin, or 0 */
	/* Judges `point->at`, which ran just before what the point says held. */
	enum proof (*judge)(const struct backward_search *search, struct path_point *point);
	bool seen[REFUTED + 1];
};

/* Moves what is known from after an instruction to before it. */
static enum proof step_back(struct backward_search *search, const struct instruction *to,
			    struct path_point *point)
{
	const struct instruction *from = point->at;
	int zero_flag = from->flow == FLOW_BRANCH ? paths__zero_flag(from, to) : -1;
	enum proof verdict;

	if (zero_flag >= 0) {
		if (point->zero_flag == !zero_flag)
			return IMPOSSIBLE;
		point->zero_flag = zero_flag;
	}
	point->zero_operand = paths__zero_operand(from, to);
	verdict = search->judge(search, point);
	if (verdict != GO_ON)
		return verdict;
	if (from->writes_flags)
		point->zero_flag = -1;
	point->lost_return |= from->writes & REGISTER_BIT(RETURN_KEEPER);
	if (!(from->writes & REGISTER_BIT(point->reg)))
		return GO_ON;
	point->reg = instruction__copies(from);
	return point->reg == NO_REGISTER ? REFUTED : GO_ON;
}

/* Sets search->seen to the verdicts of all paths that end at `start`. */
static void follow_back(struct backward_search *search, struct path_point start)
{
	struct path_point pending[MAX_PENDING];
	size_t count = 0;

	pending[count++] = start;
	for (int step = 0; count && step < MAX_SEARCH_STEPS && !search->seen[REFUTED]; step++) {
		struct path_point point = pending[--count];
		struct predecessors list = predecessors_of(search->prover, point.at);

		search->prover->steps += 1 + list.count;
		/* Padding is never run. Anything else with no predecessor is entered from afar. */
		if (prover__gave_up(search->prover) || list.overflowed ||
		    count + list.count > MAX_PENDING ||
		    (list.count == 0 && point.at->effect != EFFECT_NOTHING &&
		     point.at->address != search->entry))
			search->seen[REFUTED] = true;
		for (size_t i = 0; i < list.count && !search->seen[REFUTED]; i++) {
			struct path_point earlier = point;
			enum proof verdict;

			earlier.at = list.items[i];
			verdict = step_back(search, point.at, &earlier);
			search->seen[verdict] = true;
			if (verdict == GO_ON)
				pending[count++] = earlier;
		}
	}
	if (count)
		search->seen[REFUTED] = true;
}

/* Whether the point has found its first operand to be 0: 1, 0, or -1 if it has no such test. */
static int found_zero(const struct path_point *point, size_t size)
{
	const struct operand *tested = point->at->operands;

	if (tested->kind != OPERAND_REGISTER || tested->size != size)
		return -1;
	return compares_with(point->at, 0) ? point->zero_flag : point->zero_operand;
}

static enum proof judge_not_null(const struct backward_search *search, struct path_point *point)
{
	int copied = point->at->writes & REGISTER_BIT(point->reg) ? instruction__copies(point->at)
								  : point->reg;

	(void)search;
	/* The test may be of the register that the value was copied from. */
	point->non_null &= ~point->at->writes;
	if (found_zero(point, sizeof(uint64_t)) == 0)
		point->non_null |= REGISTER_BIT(point->at->operands[0].reg);
	if (point->non_null & REGISTER_BIT(copied))
		return PROVED;
	return point->at->flow == FLOW_CALL ? REFUTED : GO_ON;
}

static bool is_checked(struct prover *prover, const struct instruction *call, int reg)
{
	struct backward_search search = { .prover = prover, .judge = judge_not_null };

	follow_back(&search, (struct path_point){ .at = call, .reg = reg, .zero_flag = -1 });
	return search.seen[PROVED] && !search.seen[REFUTED];
}

bool paths__calls_jit(struct prover *prover, const struct instruction *call)
{
	const struct operand *target = &call->operands[0];

	if (call->flow != FLOW_CALL || call->target || instruction__address(call))
		return false;
	return (target->kind == OPERAND_REGISTER && is_checked(prover, call, target->reg)) ||
	       is_checked(prover, call, THIRD_ARGUMENT);
}

/* Qundef is a small number: an instruction that reads memory through it would have faulted. */
static bool dereferences(const struct instruction *instruction, int reg)
{
	if (instruction->effect == EFFECT_ADDRESS || instruction->effect == EFFECT_NOTHING ||
	    (instruction->writes & REGISTER_BIT(reg)))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(instruction->operands); i++) {
		const struct operand *operand = &instruction->operands[i];

		if (operand->kind == OPERAND_MEMORY && operand->reg == reg && !operand->indexed &&
		    !operand->thread_local && operand->value < 2048)
			return true;
	}
	return false;
}

static enum proof judge_origin(const struct backward_search *search, struct path_point *point)
{
	const struct instruction *at = point->at;

	if (at->flow == FLOW_CALL)
		return point->reg == RESULT_REGISTER && paths__calls_jit(search->prover, at)
			       ? PROVED
			       : REFUTED;
	if (dereferences(at, point->reg) ||
	    (at->operands[0].reg == point->reg && found_zero(point, sizeof(uint64_t)) == 1) ||
	    (point->zero_flag == 0 && paths__compares(at, point->reg, search->qundef)))
		return IMPOSSIBLE;
	return GO_ON;
}

enum origin paths__origin(struct prover *prover, const struct instruction *site, int reg,
			  bool zero_flag, uint64_t qundef)
{
	struct backward_search search = { .prover = prover,
					  .qundef = qundef,
					  .judge = judge_origin };
	struct path_point start = { .at = site, .reg = reg, .zero_flag = -1 };

	if (zero_flag)
		start.zero_flag = 1;
	follow_back(&search, start);
	if (search.seen[REFUTED] || !search.seen[PROVED])
		return ORIGIN_UNKNOWN;
	return search.seen[IMPOSSIBLE] ? ORIGIN_JIT_OR_NEVER : ORIGIN_JIT_ALONE;
}

/* Where longjmp lands, clang sets a register and then tests it, as it does for setjmp's 0. */
static bool contradicts_test(struct path_point *point)
{
	const struct instruction *at = point->at;
	const struct operand *operands = at->operands;
	bool was_zero = point->zeros & at->writes;

	point->zeros &= ~at->writes;
	if (found_zero(point, sizeof(int32_t)) == 1)
		point->zeros |= REGISTER_BIT(operands[0].reg);
	return was_zero && at->effect == EFFECT_MOVE && operands[1].kind == OPERAND_CONSTANT &&
	       (int32_t)operands[1].value;
}

static enum proof judge_last_call(const struct backward_search *search, struct path_point *point)
{
	const struct instruction *at = point->at;

	if (at->flow == FLOW_CALL && point->lost_return)
		return REFUTED;
	if (at->flow == FLOW_CALL && !paths__calls_jit(search->prover, at))
		return IMPOSSIBLE;
	if (at->flow == FLOW_CALL)
		return point->reg == RESULT_REGISTER ? PROVED : REFUTED;
	if (point->zero_flag == 1 && paths__compares(at, at->operands[0].reg, search->qundef))
		point->reg = at->operands[0].reg;
	return contradicts_test(point) ? IMPOSSIBLE : GO_ON;
}

bool paths__last_call_tells(struct prover *prover, const struct instruction *site, uint64_t entry,
			    uint64_t qundef)
{
	struct backward_search search = {
		.prover = prover, .qundef = qundef, .entry = entry, .judge = judge_last_call
	};

	follow_back(&search,
		    (struct path_point){ .at = site, .reg = NO_REGISTER, .zero_flag = -1 });
	return search.seen[PROVED] && !search.seen[REFUTED];
}
