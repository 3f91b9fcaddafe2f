#include "report/html/html_rows.h"

#include "profile/names.h"
#include "report/values.h"
#include "report/web/web_page.h"

json_t *html_rows__table(json_t *rows, size_t count_of_all)
{
	return json_pack("{soso}", "rows", rows, "leftOut",
			 values__count(count_of_all - json_array_size(rows)));
}

json_t *html_rows__method(const struct profile *profile, uint64_t method)
{
	const struct frame *frame = &profile->frames[method];

	return json_pack("{soso}", "name", web_page__string(names__method(profile, frame)),
			 "location", web_page__string(names__definition(profile, frame)));
}

json_t *html_rows__line(const struct profile *profile, uint64_t frame)
{
	const struct frame *at = &profile->frames[frame];

	return json_pack(
		"{soso}", "name", web_page__string(names__method(profile, at)), "location",
		web_page__string(names__location(profile__name(profile, at->path), at->line)));
}
