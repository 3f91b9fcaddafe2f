/* Naming walk->current the way Ruby 3.4's backtraces do. */
#pragma once

#include "walker/cache.h"
#include "walker/lines.h"
#include "walker/objects.h"

#define MAX_ISEQ_NESTING 256

/* A frame id's lowest bit says that it is a rescue or ensure clause. */
#define FRAME_ID_HANDLER 1ULL
/* Under --native, set in that of a C method whose function is not the VM's. */
#define FRAME_ID_EXTENSION 2ULL
/* The next bits hold its row of LANDMARKS, or 0. */
#define FRAME_ID_LANDMARK 4ULL
#define FRAME_ID_MARKS (FRAME_ID_LANDMARK * LANDMARK_ROWS - 1)

WALK_INLINE __u64 iseq_body(struct walk *walk, __u64 iseq)
{
	if (!is_imemo(locate_object(walk, &iseq), RUBY_IMEMO_ISEQ))
		return fail(walk, WALK_ERROR_NOT_ISEQ);
	return read_word(walk, iseq + walk->vm.layout.iseq_body);
}

/*
 * After 4.0 a copy of a method goes by the module that defined it. One that module_function has
 * made goes by its own owner, which is that module's singleton class.
 */
WALK_INLINE __u64 shown_owner(struct walk *walk)
{
	const struct ruby_layout *layout = &walk->vm.layout;
	__u64 owner = read_word(walk, walk->current.method + layout->method_owner), module;

	if (layout->def_module == LAYOUT_ABSENT)
		return owner;
	module = read_word(walk, read_word(walk, walk->current.method + layout->method_def) +
					 layout->def_module);
	if (!module || module == owner ||
	    (is_singleton_class(walk, locate_object(walk, &owner)) &&
	     read_word(walk, owner + layout->class_attached) == module))
		return owner;
	return module;
}

WALK_INLINE void name_owner(struct walk *walk)
{
	const struct ruby_layout *layout = &walk->vm.layout;
	__u64 owner;

	if (!walk->current.method || layout->class_path == LAYOUT_ABSENT)
		return;
	owner = shown_owner(walk);
	if (is_singleton_class(walk, locate_object(walk, &owner))) {
		owner = read_word(walk, owner + layout->class_attached);
		walk->frame.flags |= FRAME_OWNER_IS_SINGLETON;
	}
	walk->frame.owner = cached_name(walk, owner);
	if (walk->frame.owner)
		return;
	walk->frame.owner = walk_send_class_name(walk, owner);
	cache_name(walk, owner, walk->frame.owner);
}

WALK_FUNCTION int walk_name_c_method(struct walk *walk)
{
	__u64 definition, id;

	if (!walk)
		return 0;
	definition = read_word(walk, walk->current.method + walk->vm.layout.method_def);
	id = read_word(walk, definition + walk->vm.layout.def_original_id);
	walk->frame.flags |= FRAME_IS_C_METHOD;
	walk->frame.name = walk_send_id_name(walk, id);
	name_owner(walk);
	return 0;
}

/* Moves walk->cursor from a body to its parent's, until it is a method, class or file. */
WALK_FUNCTION int walk_step_outward(struct walk *walk, __u32 step)
{
	__u64 type, parent;

	if (!walk || walk->failed)
		return 1;
	walk->steps++;
	type = read_int(walk, walk->cursor + walk->vm.layout.body_type);
	if (type > RUBY_ISEQ_PLAIN || step == MAX_ISEQ_NESTING - 1)
		return !fail(walk, WALK_ERROR_BAD_ISEQ);
	walk->is_fleeting |= type == RUBY_ISEQ_EVAL;
	if (type == RUBY_ISEQ_TOP || type == RUBY_ISEQ_METHOD || type == RUBY_ISEQ_CLASS ||
	    type == RUBY_ISEQ_MAIN)
		return 1;
	parent = read_word(walk, walk->cursor + walk->vm.layout.body_parent);
	if (!parent)
		return 1;
	if (type == RUBY_ISEQ_BLOCK || type == RUBY_ISEQ_PLAIN)
		walk->frame.flags |= FRAME_IN_BLOCK;
	if (type == RUBY_ISEQ_BLOCK)
		walk->frame.block_levels++;
	walk->cursor = iseq_body(walk, parent);
	return 0;
}

WALK_LOOP(go_outward, walk_step_outward)

WALK_FUNCTION int walk_name_label(struct walk *walk, __u64 body)
{
	if (!walk)
		return 0;
	walk->cursor = body;
	go_outward(walk, MAX_ISEQ_NESTING);
	body = walk->cursor;
	walk->frame.name =
		walk_send_string(walk, read_word(walk, body + walk->vm.layout.body_label));
	if (read_int(walk, body + walk->vm.layout.body_type) == RUBY_ISEQ_METHOD)
		name_owner(walk);
	return 0;
}

/* The path is a String, or the pair of it and the real path, which a relative one gives way to. */
WALK_FUNCTION int walk_name_path(struct walk *walk, __u64 body)
{
	__u64 path, real_path;

	if (!walk)
		return 0;
	path = read_word(walk, body + walk->vm.layout.body_path);
	walk->frame.path = cached_name(walk, path);
	if (walk->frame.path)
		return 0;
	if ((locate_object(walk, &path) & RUBY_T_MASK) != RUBY_T_ARRAY) {
		walk->frame.path = walk_send_string(walk, path);
	} else {
		real_path = walk_array_entry(walk, path, 1);
		walk->frame.path = walk_send_string(walk, walk_array_entry(walk, path, 0));
		if (*(char *)walk->string.bytes != '/' && real_path != (__u64)walk->vm.layout.qnil)
			walk->frame.path = walk_send_string(walk, real_path);
	}
	if (!walk->is_fleeting)
		cache_name(walk, path, walk->frame.path);
	return 0;
}

WALK_FUNCTION int walk_name_lines(struct walk *walk, __u64 body)
{
	const struct ruby_layout *layout;
	__u64 position;
	__s32 first_line;

	if (!walk)
		return 0;
	layout = &walk->vm.layout;
	first_line = (__s32)read_int(walk, body + layout->body_first_line);
	walk->frame.first_line = layout->first_line_size == 8 ? first_line >> 1 : first_line;
	if (!walk->current.pc)
		return 0;
	position =
		(walk->current.pc - read_word(walk, body + layout->body_encoded)) / RUBY_VALUE_SIZE;
	/* A frame that JIT code pushed keeps an earlier frame's pc until it makes a call. */
	if (position + walk->current.at_instruction > read_int(walk, body + layout->body_length))
		return 0;
	if (position && !walk->current.at_instruction)
		position--;
	walk->frame.line = line_at(walk, body, position);
	return 0;
}

/* Whether a method that is written in Ruby asks to be shown as the C method that it replaces. */
WALK_INLINE int poses_as_c_method(struct walk *walk, __u64 body)
{
	const struct ruby_layout *layout = &walk->vm.layout;

	return layout->c_trace_attr != LAYOUT_ABSENT && walk->current.method &&
	       (read_int(walk, body + layout->body_builtin_attrs) & layout->c_trace_attr);
}

WALK_INLINE __u64 frame_id(struct walk *walk, __u64 marks)
{
	const struct frame_record *frame = &walk->frame;
	__u64 hash = mix(walk->seed, (__u64)frame->flags << 16 | frame->block_levels);

	hash = mix(mix(mix(hash, frame->name), frame->owner), frame->path);
	hash = mix(hash, (__u64)(__u32)frame->line << 32 | (__u32)frame->first_line);
	return (hash & ~(FRAME_ID_TAG_MASK | FRAME_ID_MARKS)) | FRAME_ID_TAG | marks;
}

WALK_INLINE __u64 send_frame(struct walk *walk, __u64 marks)
{
	if (walk->failed || walk->unsent)
		return 0;
	walk->frame.id = frame_id(walk, marks);
	send_once(walk, walk->frame.id, &walk->frame, sizeof(walk->frame));
	return walk->unsent ? 0 : walk->frame.id;
}

/* A C method's definition begins its body with the function. */
WALK_FUNCTION int walk_is_in_extension(struct walk *walk)
{
	__u64 definition, function;

	if (!walk || !walk->current.method)
		return 0;
	definition = read_word(walk, walk->current.method + walk->vm.layout.method_def);
	function = read_word(walk, definition + RUBY_DEF_BODY) - walk->bias;
	return function < walk->vm.code.start || function >= walk->vm.code.end;
}

/* The row of LANDMARKS that walk->frame is, or 0. */
WALK_FUNCTION int walk_landmark(struct walk *walk)
{
	__u64 method = walk ? method_key(walk->frame.owner, walk->frame.name) : 0;

	for (int row = 1; walk && row < LANDMARK_ROWS; row++)
		if (platform_endpoints(walk)->methods[row] == method)
			return row;
	return 0;
}

/* Sends walk->current's record and gives its id, or 0. A C method's iseq is 0. */
WALK_INLINE __u64 name_frame(struct walk *walk)
{
	__u64 body = 0, type = RUBY_ISEQ_METHOD;

	walk->frame = (struct frame_record){ .type = RECORD_FRAME };
	walk->is_fleeting = 0;
	if (walk->current.iseq) {
		body = iseq_body(walk, walk->current.iseq);
		type = read_int(walk, body + walk->vm.layout.body_type);
	}
	if (walk->failed)
		return 0;
	if (!body || poses_as_c_method(walk, body)) {
		walk_name_c_method(walk);
	} else {
		walk_name_label(walk, body);
		walk_name_path(walk, body);
		walk_name_lines(walk, body);
	}
	if (platform_keeps_borders(walk) && !walk->current.iseq && walk_is_in_extension(walk))
		return send_frame(walk, FRAME_ID_EXTENSION);
	if (body && type == RUBY_ISEQ_METHOD && !(walk->vm.unverified & VM_ENDPOINTS))
		return send_frame(walk, FRAME_ID_LANDMARK * walk_landmark(walk));
	return send_frame(walk, type == RUBY_ISEQ_RESCUE || type == RUBY_ISEQ_ENSURE);
}

/*
 * From 3.2, a frame with no pc stands for the file that is being parsed and compiled, or loaded as
 * bytecode. Its iseq has little but the path, and in 3.2 is no object, so it is never cached.
 */
WALK_INLINE __u64 name_parsing_frame(struct walk *walk)
{
	walk->frame = (struct frame_record){ .type = RECORD_FRAME, .flags = FRAME_IS_PARSING };
	walk->is_fleeting = 1;
	walk_name_path(walk, read_word(walk, walk->current.iseq + walk->vm.layout.iseq_body));
	return send_frame(walk, 0);
}
