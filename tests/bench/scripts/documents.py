"""Passes documents through JSON text, and keeps the latest."""

import collections
import json

latest: collections.deque[object] = collections.deque(maxlen=400)
checksum = 0
for serial in range(4000):
    items = [{"id": serial + i, "name": f"item-{i}", "tags": [i, str(serial)]} for i in range(100)]
    text = json.dumps(items)
    latest.append(json.loads(text))
    checksum += len(text)
print(checksum, len(latest))
