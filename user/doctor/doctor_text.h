/* Prints the report of `rbloupe doctor` as people read it. */
#pragma once

#include "doctor/doctor_report.h"

void doctor_text__write(const struct doctor_report *report, FILE *out);
