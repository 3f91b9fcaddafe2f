/* Ruby's strings, arrays, IDs and classes, as far as names need them. */
#pragma once

#include "walker/flags.h"

WALK_FUNCTION __u64 walk_array_entry(struct walk *walk, __u64 array, __u64 index)
{
	__u64 flags, length, entries;

	if (!walk)
		return 0;
	flags = locate_object(walk, &array);
	if ((flags & RUBY_T_MASK) != RUBY_T_ARRAY)
		return fail(walk, WALK_ERROR_NOT_ARRAY);
	if (flags & RUBY_ARRAY_EMBED) {
		length = (flags & walk->vm.layout.array_length_mask) >> RUBY_ARRAY_LENGTH_SHIFT;
		entries = array + walk->vm.layout.array_embedded;
	} else {
		length = read_word(walk, array + walk->vm.layout.array_length);
		entries = read_word(walk, array + walk->vm.layout.array_pointer);
	}
	if (index >= length)
		return fail(walk, WALK_ERROR_NOT_ARRAY);
	return read_word(walk, entries + index * RUBY_VALUE_SIZE);
}

/* Leaves it to user space to fetch the bytes, which it does only from a file's constant data. */
WALK_INLINE __u64 send_unread_string(struct walk *walk, __u64 address, __u64 length)
{
	struct unread_string_record *record = &walk->unread;

	walk->is_fleeting = 1;
	record->type = RECORD_UNREAD_STRING;
	record->process = walk->process;
	record->address = address;
	record->length = length;
	record->id = mix(mix(mix(walk->seed, walk->address_space), address), length) | 1;
	send_once(walk, record->id, record, sizeof(*record));
	return record->id;
}

WALK_FUNCTION __u64 walk_send_bytes(struct walk *walk, __u64 address, __u64 length)
{
	__u64 kept = length > MAX_NAME_BYTES ? MAX_NAME_BYTES : length;
	struct string_record *record;

	WALK_BOUND(kept);
	if (!walk || kept > MAX_NAME_BYTES)
		return 0;
	record = &walk->string;
	record->bytes[0] = 0;
	record->bytes[kept / 8] = 0;
	if (platform_read(walk, record->bytes, kept, address))
		return send_unread_string(walk, address, length);
	record->id = string_id(walk->seed, record->bytes, length, MAX_NAME_BYTES);
	record->type = RECORD_STRING;
	record->length = kept;
	record->cut = kept != length;
	kept = record->length;
	WALK_BOUND(kept);
	if (kept <= MAX_NAME_BYTES)
		send_once(walk, record->id, record,
			  __builtin_offsetof(struct string_record, bytes) + kept);
	return record->id;
}

/* Sends a String's bytes, and gives their id. */
WALK_FUNCTION __u64 walk_send_string(struct walk *walk, __u64 string)
{
	const struct ruby_layout *layout;
	__u64 flags, length, bytes;

	if (!walk)
		return 0;
	layout = &walk->vm.layout;
	flags = locate_object(walk, &string);
	if ((flags & RUBY_T_MASK) != RUBY_T_STRING)
		return fail(walk, WALK_ERROR_NOT_STRING);
	if (flags & RUBY_STRING_NOEMBED)
		bytes = read_word(walk, string + layout->string_pointer);
	else
		bytes = string + layout->string_embedded;
	if ((flags & RUBY_STRING_NOEMBED) || layout->string_length_mask == LAYOUT_ABSENT)
		length = read_word(walk, string + layout->string_length);
	else
		length = (flags & layout->string_length_mask) >> RUBY_STRING_LENGTH_SHIFT;
	return walk->failed ? 0 : walk_send_bytes(walk, bytes, length);
}

/* After 4.0 the table and its chunks are no Arrays, but wrap C arrays. */
WALK_INLINE __u64 id_chunk(struct walk *walk, __u64 table, __u64 index)
{
	const struct ruby_layout *layout = &walk->vm.layout;

	if (layout->id_directory_entries == LAYOUT_ABSENT)
		return walk_array_entry(walk, table, index);
	locate_object(walk, &table);
	table = read_word(walk, table + layout->data_pointer);
	if (index >= read_word(walk, table + layout->id_directory_size))
		return fail(walk, WALK_ERROR_NOT_ARRAY);
	return read_word(walk, read_word(walk, table + layout->id_directory_entries) +
				       index * RUBY_VALUE_SIZE);
}

WALK_INLINE __u64 name_in_chunk(struct walk *walk, __u64 chunk, __u64 word)
{
	const struct ruby_layout *layout = &walk->vm.layout;

	if (layout->id_entry_string == LAYOUT_ABSENT)
		return walk_array_entry(walk, chunk, word);
	if ((locate_object(walk, &chunk) & RUBY_T_MASK) != RUBY_T_DATA)
		return fail(walk, WALK_ERROR_NOT_ARRAY);
	return read_word(walk, read_word(walk, chunk + layout->data_pointer) + RUBY_DARRAY_DATA +
				       word * RUBY_VALUE_SIZE + layout->id_entry_string);
}

/* The String that names an ID, as rb_id2str finds it. */
WALK_INLINE __u64 id_name(struct walk *walk, __u64 id)
{
	__u64 serial =
		id > (__u64)walk->vm.layout.last_operator_id ? id >> RUBY_ID_SCOPE_SHIFT : id;
	__u64 table = read_word(walk, walk->bias + walk->vm.id_table);
	__u64 chunk = id_chunk(walk, table, serial / RUBY_ID_ENTRY_UNIT);

	return name_in_chunk(walk, chunk, serial % RUBY_ID_ENTRY_UNIT * RUBY_ID_ENTRY_SIZE);
}

WALK_FUNCTION __u64 walk_send_id_name(struct walk *walk, __u64 id)
{
	return walk ? walk_send_string(walk, id_name(walk, id)) : 0;
}

/* Sends the permanent name of a class or module. Gives 0 if it is anonymous, or is neither. */
WALK_FUNCTION __u64 walk_send_class_name(struct walk *walk, __u64 class)
{
	__u32 bit;
	__u64 path;

	if (!walk || walk->vm.layout.class_path == LAYOUT_ABSENT)
		return 0;
	if (!is_class_or_module(locate_object(walk, &class)))
		return 0;
	bit = walk->vm.layout.class_permanent_bit;
	path = read_word(walk, class + walk->vm.layout.class_path);
	if (!path || !((read_byte(walk, class + bit / 8) >> bit % 8) & 1))
		return 0;
	return walk_send_string(walk, path);
}
