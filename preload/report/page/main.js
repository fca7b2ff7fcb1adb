const listing = document.body.appendChild(document.createElement("pre"));
listing.textContent = JSON.stringify(JSON.parse(document.getElementById("report").textContent), null, 2);
