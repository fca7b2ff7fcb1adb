/* A page is page_head, a JSON report with each `<` written as PAGE_LESS_THAN, and page_tail. With
 * no `<` in it, nothing in the report can end its element. Shared by the library and the command.
 */
#pragma once

#define PAGE_LESS_THAN "\\u003c"

extern const char page_head[];
extern const char page_tail[];
