#include "preload/sites/cfi.h"

#include <dwarf.h>
#include <string.h>

enum {
    DWARF_RBX = 3,
    DWARF_RBP = 6,
    DWARF_RSP = 7,
    DWARF_R12 = 12,
    DWARF_R15 = 15,
    DWARF_RIP = 16
};
enum { REMEMBERED_LIMIT = 4, OPERAND_MASK = 0x3f, FORMAT_MASK = 0x0f, RELATION_MASK = 0x70 };

struct reader {
    const uint8_t *at;
    const uint8_t *end;
};

/* The part that a group of functions has in common. */
struct cie {
    uint64_t code_factor;
    int64_t data_factor;
    uint8_t address_encoding;
    bool has_augmentation;
    bool signal_frame;
    struct reader program;
};

struct machine {
    const struct cie *cie;
    uintptr_t location;
    struct cfi_row row;
    struct cfi_row initial;
    struct cfi_row remembered[REMEMBERED_LIMIT];
    unsigned remembered_count;
    struct cfi_place untracked; /* takes the rules of registers that calls do not preserve */
};

static uint64_t read_fixed(struct reader *reader, size_t bytes)
{
    uint64_t value = 0;
    memcpy(&value, reader->at, bytes);
    reader->at += bytes;
    return value;
}

static uint64_t read_leb128(struct reader *reader, bool is_signed)
{
    uint64_t value = 0;
    unsigned shift = 0;
    uint8_t byte = 0;
    do {
        byte = *reader->at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        shift += 7;
    } while ((byte & 0x80) && shift < 64);
    return is_signed && (byte & 0x40) && shift < 64 ? value | UINT64_MAX << shift : value;
}

static uint64_t read_unsigned(struct reader *reader)
{
    return read_leb128(reader, false);
}

static int64_t read_signed(struct reader *reader)
{
    return (int64_t)read_leb128(reader, true);
}

static uintptr_t read_address(struct reader *reader, uint8_t encoding)
{
    uintptr_t base = (encoding & RELATION_MASK) == DW_EH_PE_pcrel ? (uintptr_t)reader->at : 0;
    switch (encoding & FORMAT_MASK) {
    case DW_EH_PE_sdata4:
        return base + (uintptr_t)(int32_t)read_fixed(reader, 4);
    case DW_EH_PE_udata4:
        return base + read_fixed(reader, 4);
    default:
        return base + read_fixed(reader, 8);
    }
}

static struct reader read_block(struct reader *reader, size_t bytes)
{
    struct reader block = {reader->at, reader->at + bytes};
    reader->at += bytes;
    return block;
}

static struct reader open_entry(const uint8_t *entry)
{
    struct reader reader = {entry, NULL};
    uint32_t length = (uint32_t)read_fixed(&reader, 4);
    return read_block(&reader, length);
}

static bool read_cie(const uint8_t *entry, struct cie *cie)
{
    struct reader reader = open_entry(entry);
    reader.at += sizeof(uint32_t) + 1; /* its id and version */
    const char *letters = (const char *)reader.at;
    reader.at += strlen(letters) + 1;
    *cie = (struct cie){.has_augmentation = *letters == 'z'};
    cie->code_factor = read_unsigned(&reader);
    cie->data_factor = read_signed(&reader);
    if (read_unsigned(&reader) != DWARF_RIP || (*letters && !cie->has_augmentation))
        return false;
    struct reader data = read_block(&reader, cie->has_augmentation ? read_unsigned(&reader) : 0);
    for (; *letters; letters++) {
        if (*letters == 'R')
            cie->address_encoding = *data.at++;
        else if (*letters == 'L')
            data.at++;
        else if (*letters == 'P')
            read_address(&data, (uint8_t)read_fixed(&data, 1));
        else if (*letters == 'S')
            cie->signal_frame = true;
    }
    cie->program = reader;
    return true;
}

static struct cfi_place *place_of(struct machine *machine, struct cfi_row *row, uint64_t number)
{
    if (number == DWARF_RIP)
        return &row->rule.return_address;
    if (number == DWARF_RBP)
        return &row->rule.bp;
    if (number == DWARF_RBX)
        return &row->others[0];
    if (number >= DWARF_R12 && number <= DWARF_R15)
        return &row->others[1 + number - DWARF_R12];
    return &machine->untracked;
}

static void set_place(struct machine *machine, uint64_t number, enum cfi_base base, int64_t offset)
{
    *place_of(machine, &machine->row, number) = (struct cfi_place){(int32_t)offset, base, false};
}

static void restore_place(struct machine *machine, uint64_t number)
{
    *place_of(machine, &machine->row, number) = *place_of(machine, &machine->initial, number);
}

static uint8_t base_of(uint64_t number)
{
    return number == DWARF_RSP ? CFI_FROM_SP : number == DWARF_RBP ? CFI_FROM_BP : CFI_UNKNOWN;
}

/* Realigned stacks and signal frames use a register plus an offset, perhaps dereferenced. */
static struct cfi_place read_expression(struct reader *program, bool may_dereference)
{
    struct reader expression = read_block(program, read_unsigned(program));
    struct cfi_place place = {.base = base_of((uint64_t)*expression.at++ - DW_OP_breg0)};
    if (place.base != CFI_UNKNOWN)
        place.offset = (int32_t)read_signed(&expression);
    place.indirect =
        may_dereference && expression.at < expression.end && *expression.at == DW_OP_deref;
    if (expression.at + place.indirect != expression.end)
        place.base = CFI_UNKNOWN;
    return place;
}

static bool run_cfa_instruction(struct machine *machine, uint8_t opcode, struct reader *program)
{
    struct cfi_place *cfa = &machine->row.rule.cfa;
    if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_sf ||
        opcode == DW_CFA_def_cfa_register)
        *cfa = (struct cfi_place){cfa->offset, base_of(read_unsigned(program)), false};
    if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_offset)
        cfa->offset = (int32_t)read_unsigned(program);
    else if (opcode == DW_CFA_def_cfa_sf || opcode == DW_CFA_def_cfa_offset_sf)
        cfa->offset = (int32_t)(read_signed(program) * machine->cie->data_factor);
    else if (opcode == DW_CFA_def_cfa_expression)
        *cfa = read_expression(program, true);
    else
        return opcode == DW_CFA_def_cfa_register;
    return true;
}

static void run_register_instruction(struct machine *machine, uint8_t opcode,
                                     struct reader *program)
{
    uint64_t number = read_unsigned(program);
    switch (opcode) {
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        set_place(machine, number, CFI_FROM_CFA,
                  (int64_t)read_leb128(program, opcode == DW_CFA_offset_extended_sf) *
                      machine->cie->data_factor);
        break;
    case DW_CFA_restore_extended:
        restore_place(machine, number);
        break;
    case DW_CFA_undefined:
        set_place(machine, number, CFI_NOWHERE, 0);
        break;
    case DW_CFA_same_value:
        set_place(machine, number, CFI_UNCHANGED, 0);
        break;
    case DW_CFA_expression:
        *place_of(machine, &machine->row, number) = read_expression(program, false);
        break;
    default: /* in another register, or computed */
        read_unsigned(program);
        set_place(machine, number, CFI_UNKNOWN, 0);
    }
}

static bool run_instruction(struct machine *machine, struct reader *program)
{
    uint8_t opcode = *program->at++;
    uint8_t operand = opcode & OPERAND_MASK;
    switch (opcode > OPERAND_MASK ? opcode & ~OPERAND_MASK : opcode) {
    case DW_CFA_nop:
        return true;
    case DW_CFA_advance_loc:
        machine->location += operand * machine->cie->code_factor;
        return true;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        machine->location += read_fixed(program, (size_t)1 << (opcode - DW_CFA_advance_loc1)) *
                             machine->cie->code_factor;
        return true;
    case DW_CFA_offset:
        set_place(machine, operand, CFI_FROM_CFA,
                  (int64_t)read_unsigned(program) * machine->cie->data_factor);
        return true;
    case DW_CFA_restore:
        restore_place(machine, operand);
        return true;
    case DW_CFA_remember_state:
        if (machine->remembered_count == REMEMBERED_LIMIT)
            return false;
        machine->remembered[machine->remembered_count++] = machine->row;
        return true;
    case DW_CFA_restore_state:
        if (machine->remembered_count == 0)
            return false;
        machine->row = machine->remembered[--machine->remembered_count];
        return true;
    case DW_CFA_GNU_args_size:
        read_unsigned(program);
        return true;
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
    case DW_CFA_restore_extended:
    case DW_CFA_undefined:
    case DW_CFA_same_value:
    case DW_CFA_expression:
    case DW_CFA_register:
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        run_register_instruction(machine, opcode, program);
        return true;
    default:
        return run_cfa_instruction(machine, opcode, program);
    }
}

static bool run_until(struct machine *machine, struct reader program, uintptr_t pc)
{
    while (program.at < program.end && machine->location <= pc)
        if (!run_instruction(machine, &program))
            return false;
    return true;
}

/* The entry of the last function that starts at or before `pc`. */
static const uint8_t *search_index(const uint8_t *index, uintptr_t pc)
{
    static const uint8_t linker_layout[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                            DW_EH_PE_datarel | DW_EH_PE_sdata4};
    const struct {
        uint8_t layout[sizeof linker_layout];
        int32_t section;
        uint32_t count;
        struct {
            int32_t function;
            int32_t entry;
        } table[];
    } *header = (const void *)index;
    if (!index || memcmp(header->layout, linker_layout, sizeof linker_layout) != 0)
        return NULL;
    size_t low = 0;
    for (size_t high = header->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if ((uintptr_t)(index + header->table[middle].function) <= pc)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? index + header->table[low - 1].entry : NULL;
}

static bool rule_is_usable(const struct cfi_rule *rule)
{
    return rule->return_address.base == CFI_NOWHERE ||
           (rule->cfa.base >= CFI_FROM_SP && rule->return_address.base >= CFI_FROM_CFA &&
            rule->bp.base != CFI_UNKNOWN);
}

bool cfi_find(const void *index, uintptr_t pc, struct cfi_row *row)
{
    const uint8_t *entry = search_index(index, pc);
    if (!entry)
        return false;
    struct reader reader = open_entry(entry);
    const uint8_t *link = reader.at;
    struct cie cie;
    if (!read_cie(link - read_fixed(&reader, 4), &cie))
        return false;
    uintptr_t function = read_address(&reader, cie.address_encoding);
    if (pc - function >= read_address(&reader, cie.address_encoding & FORMAT_MASK))
        return false;
    if (cie.has_augmentation)
        read_block(&reader, read_unsigned(&reader));

    struct machine machine = {.cie = &cie, .location = function};
    if (!run_until(&machine, cie.program, pc))
        return false;
    machine.initial = machine.row;
    if (!run_until(&machine, reader, pc))
        return false;
    *row = machine.row;
    row->rule.signal_frame = cie.signal_frame;
    row->function = function;
    return rule_is_usable(&row->rule);
}
