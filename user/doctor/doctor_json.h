/* Prints the report of `rbloupe doctor` as JSON, for scripts. */
#pragma once

#include "doctor/doctor_report.h"

void doctor_json__write(const struct doctor_report *report, FILE *out);
