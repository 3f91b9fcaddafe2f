/* An extension that calls back into Ruby. It declares what it uses, so one build suits every Ruby.
 */
typedef unsigned long VALUE;

extern VALUE rb_cObject;
void rb_define_method(VALUE class, const char *name, VALUE (*function)(), int arity);
VALUE rb_yield(VALUE value);
VALUE rb_intern(const char *name);
VALUE rb_block_call(VALUE self, VALUE method, int count, const VALUE *arguments,
		    VALUE (*block)(VALUE item), VALUE data);
void Init_nested(void);

#define FIXNUM_ONE 3

static volatile int turns, room = 100;

static VALUE inner(void)
{
	return rb_yield(FIXNUM_ONE);
}

/* Its size is not known, so this one frame is found by a frame pointer that others have saved. */
static VALUE middle(void)
{
	volatile char scratch[room];

	scratch[0] = 0;
	return inner() + scratch[0];
}

static VALUE outer(VALUE self)
{
	middle();
	return self;
}

static VALUE visit(VALUE item)
{
	middle();
	return item;
}

static VALUE through(VALUE self, VALUE list)
{
	rb_block_call(list, rb_intern("reverse_each"), 0, 0, visit, 0);
	return self;
}

static void spin(void)
{
	for (int i = 0; i < 200000; i++)
		turns++;
}

static VALUE work(VALUE self)
{
	spin();
	return self;
}

void Init_nested(void)
{
	rb_define_method(rb_cObject, "nested", outer, 0);
	rb_define_method(rb_cObject, "nested_each", through, 1);
	rb_define_method(rb_cObject, "work", work, 0);
}
