/* A page is page_head, a JSON report with each `<` written as \u003c, and page_tail. With
 * no `<` in it, nothing in the report can end its element. Shared by the library and the command.
 */
#pragma once

extern const char page_head[];
extern const char page_tail[];
