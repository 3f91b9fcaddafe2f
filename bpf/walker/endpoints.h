/*
 * Names the request or job that a stack is part of, from the landmarks that its walk has met.
 * Include it after stack.h, or after declarations of that one's functions.
 */
#pragma once

#include "walker/cache.h"
#include "walker/flags.h"

#define NO_ENDPOINT 2 /* in the cache; every id is odd */
#define MAX_HIDDEN_CLASSES \
	8 /* an object's singleton class, and the modules that it was extended with */
#define MAX_ROUTE_DEPTH 12
#define TASK_NAME_LOCAL (RUBY_LAST_LOCAL + 2)

/* What an endpoint's name follows from. Either may be 0. */
struct subject {
	__u64 class, other;
};

WALK_INLINE bool is_route(__u32 source)
{
	return source == SOURCE_ROUTE || source == SOURCE_SPACED_ROUTE;
}

WALK_INLINE __u32 source_at(const struct walk *walk, __u32 index)
{
	return platform_endpoints(walk)
		->sources[walk->landmarks[index % MAX_LANDMARKS].row % LANDMARK_ROWS];
}

WALK_INLINE __u64 field_of(struct walk *walk, __u64 frame, __s32 field)
{
	return read_word(walk, frame + field);
}

WALK_INLINE __u64 word_below_ep(struct walk *walk, __u64 frame, __u64 words)
{
	return read_word(walk,
			 field_of(walk, frame, walk->vm.layout.frame_ep) - words * RUBY_VALUE_SIZE);
}

WALK_INLINE __u64 magic_of(struct walk *walk, __u64 frame)
{
	return word_below_ep(walk, frame, 0) & RUBY_FRAME_MAGIC_MASK;
}

/* It follows the receiver, where the caller's stack ends. */
WALK_INLINE __u64 first_argument_address(struct walk *walk, __u64 frame)
{
	const struct ruby_layout *layout = &walk->vm.layout;

	return field_of(walk, frame + layout->frame_size, layout->frame_sp) + RUBY_VALUE_SIZE;
}

WALK_INLINE __u64 first_argument(struct walk *walk, __u64 frame)
{
	return read_word(walk, first_argument_address(walk, frame));
}

WALK_INLINE bool is_string(struct walk *walk, __u64 value)
{
	return (object_flags(walk, value) & RUBY_T_MASK) == RUBY_T_STRING;
}

/* A class stands for itself, with its lowest bit set. */
WALK_INLINE __u64 class_of(struct walk *walk, __u64 value)
{
	__u64 flags = object_flags(walk, value);

	if (is_class_or_module(flags))
		return value | 1;
	return flags ? read_word(walk, value + RUBY_BASIC_CLASS) : 0;
}

/* The frame of the block that a C method runs with the same self, or 0. */
WALK_FUNCTION __u64 find_route(struct walk *walk, __u64 frame)
{
	__u64 self, magic = 0;

	if (!walk)
		return 0;
	self = field_of(walk, frame, walk->vm.layout.frame_self);
	for (int i = 0; i < MAX_ROUTE_DEPTH && frame != walk->cfp; i++) {
		bool is_called_by_c = magic == RUBY_FRAME_MAGIC_CFUNC;

		frame -= walk->vm.layout.frame_size;
		magic = magic_of(walk, frame);
		if (is_called_by_c && magic == RUBY_FRAME_MAGIC_BLOCK &&
		    field_of(walk, frame, walk->vm.layout.frame_self) == self)
			return frame;
	}
	return 0;
}

/* The entry of a method, or of one that is defined by a block; else 0. */
WALK_INLINE __u64 entry_of(struct walk *walk, __u64 frame)
{
	__u64 entry = word_below_ep(walk, frame, 2);

	if (is_imemo(object_flags(walk, entry), RUBY_IMEMO_SVAR))
		entry = read_word(walk, entry + walk->vm.layout.svar_method);
	return is_imemo(object_flags(walk, entry), RUBY_IMEMO_MENT) ? entry : 0;
}

/* A few reads, which is all that most walks spend here. Gives the frame that has the name, or 0. */
WALK_FUNCTION __u64 find_subject(struct walk *walk, __u32 source, __u64 frame,
				 struct subject *subject)
{
	const struct ruby_layout *layout;

	if (!walk || !subject)
		return 0;
	layout = &walk->vm.layout;
	*subject = (struct subject){ 0 };
	if (is_route(source) || source == SOURCE_SERVER) {
		frame = is_route(source) ? find_route(walk, frame) : frame - layout->frame_size;
		if (!frame || (word_below_ep(walk, frame, 0) & RUBY_FRAME_FLAG_CFRAME))
			return 0;
		/* One block can define several routes. */
		subject->other = (is_route(source) ? entry_of(walk, frame) : 0)
					 ?: field_of(walk, frame, layout->frame_iseq);
	}
	if ((source == SOURCE_ACTION || source == SOURCE_TASK) &&
	    word_below_ep(walk, frame, RUBY_LAST_LOCAL) == (__u64)layout->qnil)
		return 0;
	if (source == SOURCE_TASK)
		subject->other = word_below_ep(walk, frame, TASK_NAME_LOCAL);
	else if (source == SOURCE_ARGUMENT)
		subject->class = class_of(walk, first_argument(walk, frame));
	else if (!is_route(source))
		subject->class = class_of(walk, field_of(walk, frame, layout->frame_self));
	if (source == SOURCE_ACTION)
		subject->other = first_argument(walk, frame);
	return walk->failed ? 0 : frame;
}

WALK_FUNCTION __u64 name_class(struct walk *walk, __u64 class)
{
	if (!walk)
		return 0;
	for (int i = 0; i < MAX_HIDDEN_CLASSES; i++) {
		__u64 flags = read_word(walk, class);

		if (is_class_or_module(flags) && !is_singleton_class(walk, flags))
			return walk_send_class_name(walk, class);
		class = read_word(walk, class + walk->vm.layout.class_super);
	}
	return 0;
}

/* Sets the name of a frame's method if it has one, and where it begins if it is a block. */
WALK_FUNCTION int name_code(struct walk *walk, __u64 frame)
{
	const struct ruby_layout *layout;
	__u64 entry, body;

	if (!walk)
		return 0;
	layout = &walk->vm.layout;
	entry = entry_of(walk, frame);
	if (entry)
		walk->endpoint.name = walk_send_id_name(
			walk, read_word(walk, read_word(walk, entry + layout->method_def) +
						      layout->def_original_id));
	if (magic_of(walk, frame) != RUBY_FRAME_MAGIC_BLOCK)
		return 0;
	body = read_word(walk, field_of(walk, frame, layout->frame_iseq) + layout->iseq_body);
	walk_name_path(walk, body);
	walk->endpoint.path = walk->frame.path;
	walk->endpoint.line = (__s32)read_int(walk, body + layout->body_first_line);
	return 0;
}

/*
 * The last local is the method that Rails has found for the action, so no text from a URL gets
 * here. For an action that has only a template, it has found that by the argument.
 */
WALK_INLINE __u64 name_action(struct walk *walk, __u64 frame, __u64 argument)
{
	__u64 name = walk_send_string(walk, word_below_ep(walk, frame, RUBY_LAST_LOCAL));

	if (name == platform_endpoints(walk)->default_render && is_string(walk, argument))
		return walk_send_string(walk, argument);
	return name;
}

/* A rule makes a task of whatever was typed, and so may hold the program's data. */
WALK_INLINE __u64 name_task(struct walk *walk, __u64 frame, __u64 name)
{
	__u64 class = name_class(walk, class_of(walk, word_below_ep(walk, frame, RUBY_LAST_LOCAL)));

	return class == platform_endpoints(walk)->task_class ? walk_send_string(walk, name) : 0;
}

/* Sends the endpoint's record. Gives its id, NO_ENDPOINT, or 0 on failure. */
WALK_INLINE __u64 name_endpoint(struct walk *walk, __u32 row, __u64 frame,
				const struct subject *subject)
{
	__u32 source = platform_endpoints(walk)->sources[row % LANDMARK_ROWS];
	struct endpoint_record *record = &walk->endpoint;

	*record = (struct endpoint_record){ .type = RECORD_ENDPOINT,
					    .process = walk->process,
					    .row = row };
	if (is_route(source) || source == SOURCE_SERVER)
		name_code(walk, frame);
	else if (source == SOURCE_ACTION)
		record->name = name_action(walk, frame, subject->other);
	else if (source == SOURCE_TASK)
		record->name = name_task(walk, frame, subject->other);
	else if (source == SOURCE_APP)
		record->name = platform_endpoints(walk)->call;
	if (source == SOURCE_SERVER && !record->path &&
	    record->name != platform_endpoints(walk)->call)
		return walk->failed ? 0 : NO_ENDPOINT;
	if (subject->class && !record->path) {
		record->is_class = subject->class & 1;
		record->class = name_class(walk, subject->class & ~1ULL);
		if (!record->class)
			return walk->failed ? 0 : NO_ENDPOINT;
	}
	if (walk->failed || walk->unsent)
		return 0;
	record->id = mix(mix(mix(mix(walk->seed, record->class), record->name), record->path),
			 (__u64)record->line << 32 | row << 1 | record->is_class) |
		     1;
	send_once(walk, record->id, record, sizeof(*record));
	return walk->unsent ? 0 : record->id;
}

/* The id of the endpoint that a landmark shows, or 0. */
WALK_FUNCTION __u64 endpoint_at(struct walk *walk, __u32 index)
{
	struct landmark landmark;
	struct subject subject;
	__u64 frame, key, id;
	__u32 source;

	if (!walk)
		return 0;
	landmark = walk->landmarks[index % MAX_LANDMARKS];
	source = source_at(walk, index);
	walk->failed = 0;
	/* JIT code stores a frame's locals only as it makes a call. */
	frame = landmark.frame == walk->cfp ? 0
					    : find_subject(walk, source, landmark.frame, &subject);
	if (!frame)
		return 0;
	key = endpoint_key(walk, source, subject.class, subject.other);
	id = cached_by_key(walk, key);
	if (!id) {
		id = name_endpoint(walk, landmark.row, frame, &subject);
		cache_by_key(walk, key,
			     epoch_of(walk, subject.class & ~1ULL,
				      object_flags(walk, subject.other) ? subject.other : 0),
			     id);
		if (source == SOURCE_ACTION && (id & 1))
			platform_learn_env(walk, field_of(walk, frame, walk->vm.layout.frame_self),
					   subject.other);
	}
	return id & 1 ? id : 0;
}

/* The first argument of the outermost `call`. */
WALK_INLINE __u64 find_rack_env(struct walk *walk, __u32 index)
{
	struct landmark landmark = walk->landmarks[index % MAX_LANDMARKS];

	if (source_at(walk, index) == SOURCE_SERVER && landmark.frame != walk->cfp)
		landmark.frame -= walk->vm.layout.frame_size;
	return landmark.frame == walk->cfp ? 0 : first_argument(walk, landmark.frame);
}

/* Among the landmarks so far. An index is MAX_LANDMARKS for none. */
struct choice {
	__u32 best, outer, rack; /* `outer` is for where `best` has no name yet */
	__u32 rank;
};

WALK_FUNCTION int consider_landmark(struct walk *walk, struct choice *choice, __u32 index)
{
	__u32 rank;

	if (!walk || !choice)
		return 0;
	rank = platform_endpoints(walk)
		       ->ranks[walk->landmarks[index % MAX_LANDMARKS].row % LANDMARK_ROWS];
	if (source_at(walk, index) == SOURCE_MAILER)
		choice->rank = RANK_JOB;
	else if (source_at(walk, index) == SOURCE_ADAPTER && choice->best + 1 == index &&
		 source_at(walk, choice->best) == SOURCE_ARGUMENT)
		choice->rank = RANK_TASK;
	if (rank <= choice->rank || (choice->rank > RANK_TASK && rank != RANK_ACTION))
		return 0;
	*choice = (struct choice){ index, choice->best, rank == RANK_RACK ? index : choice->rack,
				   rank };
	return 0;
}

/*
 * Sets the key's endpoint, and walk->rack_env, walk->action and walk->actor. Returns whether that
 * is only the `call` of a Rack application.
 */
WALK_INLINE bool find_endpoint(struct walk *walk, struct count_key *key)
{
	struct choice choice = { MAX_LANDMARKS, MAX_LANDMARKS, MAX_LANDMARKS, RANK_NONE };

	walk->rack_env = walk->action = walk->actor = key->endpoint = key->request = 0;
	for (__u32 i = 0; i < MAX_LANDMARKS && i < walk->landmark_count; i++)
		consider_landmark(walk, &choice, i);
	if (choice.best >= MAX_LANDMARKS)
		return false;
	if (choice.rack < MAX_LANDMARKS)
		walk->rack_env = find_rack_env(walk, choice.rack);
	key->endpoint = endpoint_at(walk, choice.best);
	if (!key->endpoint && choice.outer < MAX_LANDMARKS) {
		choice.best = choice.outer;
		key->endpoint = endpoint_at(walk, choice.best);
	}
	if (choice.best != choice.rack)
		walk->action = key->endpoint;
	if (walk->action && choice.rank == RANK_ACTION)
		walk->actor = field_of(walk, walk->landmarks[choice.best % MAX_LANDMARKS].frame,
				       walk->vm.layout.frame_self);
	return choice.best == choice.rack && key->endpoint;
}

/*
 * Sets walk->request_place, and returns whether there is one. A task is no request. Those in other
 * fibers than the root one take turns on their thread, and so cannot be followed by it.
 */
WALK_INLINE bool find_request_place(struct walk *walk)
{
	const struct ruby_layout *layout = &walk->vm.layout;
	struct request_place *place = &walk->request_place;
	__u32 index = walk->landmark_count && source_at(walk, 0) == SOURCE_TASK, source;
	__u64 root, ec = walk->ec;

	source = source_at(walk, index);
	place->frame = walk->landmarks[index].frame;
	place->frame_sp = layout->frame_sp;
	if (index >= walk->landmark_count || source == SOURCE_TASK || source == SOURCE_MAILER ||
	    place->frame == walk->cfp)
		return false;
	walk->failed = 0;
	root = read_word(walk, walk->thread + layout->thread_root_fiber);
	if (root)
		ec += root - read_word(walk, ec + layout->ec_fiber);
	place->cfp = ec + layout->ec_cfp;
	place->stack_start = read_word(walk, ec + layout->ec_vm_stack);
	place->iseq_field = place->frame + layout->frame_iseq;
	place->iseq = read_word(walk, place->iseq_field);
	place->object = source == SOURCE_SELF || source == SOURCE_ACTION || is_route(source)
				? place->frame + layout->frame_self
				: first_argument_address(walk, place->frame);
	return place->frame - place->stack_start <
		       read_word(walk, ec + layout->ec_vm_stack_size) * RUBY_VALUE_SIZE &&
	       !walk->failed;
}
