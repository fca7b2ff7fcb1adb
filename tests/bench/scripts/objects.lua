-- Replaces entries of a table of small objects: tables, strings and closures.
local slots, objects, checksum = 40000, {}, 0
for i = 1, 600000 do
    local slot = i * 7919 % slots + 1
    local old = objects[slot]
    if old then
        checksum = checksum + #old.name + old.size()
    end
    local items = { i, i + 1, i + 2 }
    objects[slot] = { name = "object-" .. i, size = function() return #items end }
end
print(checksum)
