"""Write made-up support tickets into a folder, for docs/tutorial-text.md.

    python docs/examples/tickets.py FOLDER

Keyword rules tagged them, so most wrong tags follow the words. A few more are slips, made at random.
"""

import random
import sys
from pathlib import Path

import pandas as pd

# A sentence on a topic is one of its beginnings and one of its endings.
TOPICS = {
    "billing": ("I was charged|You billed me|My card was debited", "twice|too much|an odd fee|for the app"),
    "delivery": ("My parcel|The package|The courier", "is late|never came|went next door|got lost"),
    "damage": ("The screen|The lamp|The parcel", "is cracked|came crushed|is scratched|broke at once"),
    "login": ("I cannot sign in|I am locked out|My password fails", "today|on the app|again|at work"),
    "bug": ("The app|The search|The export", "crashes|freezes|shows an error|stays blank"),
    "cancel": ("Please cancel|Do not renew|I want to end", "my plan|the contract|my card|my account"),
}
RULES = {
    "billing": ("charged", "billed", "card", "invoice"),
    "delivery": ("parcel", "package", "courier"),
    "damage": ("cracked", "crushed", "scratched", "screen"),
    "login": ("sign in", "password", "account"),
    "bug": ("app", "crashes", "error", "freezes"),
    "cancel": ("cancel", "renew", "contract"),
}
OPENINGS = ("Hello.", "Hi.", "Good morning.", "Dear team.", "Me again.", "Urgent!")
CLOSINGS = ("Thanks.", "Please help.", "Call me.", "Regards.", "Sent from the app.", "See the invoice.")


def mistyped(word):
    place = random.randrange(len(word))
    return word[:place] + word[place + 1 :] if len(word) > 3 and random.random() < 0.1 else word


def ticket():
    topics = sorted(random.sample(list(TOPICS), random.choice([1, 1, 2, 2, 3])))
    sentences = [" ".join(random.choice(half.split("|")) for half in TOPICS[topic]) + "." for topic in topics]
    words = " ".join([random.choice(OPENINGS), *sentences, random.choice(CLOSINGS)]).split()
    text = " ".join(map(mistyped, words))
    matched = {tag for tag, keywords in RULES.items() if any(word in text for word in keywords)}
    slips = {tag for tag in TOPICS if random.random() < 0.03}
    return {"text": text, "tags": "; ".join(sorted(matched ^ slips)), "truth": "; ".join(topics)}


folder = Path(sys.argv[1])
folder.mkdir(exist_ok=True)
random.seed(0)
tickets = pd.DataFrame(ticket() for _ in range(3000))
tickets = tickets[~tickets["text"].str.lower().str.rstrip(".").duplicated()][:2500]
tickets.index = pd.Index([f"T{number:04}" for number in range(len(tickets))], name="ticket")
old, new = tickets[:2000], tickets[2000:]
old[["text", "tags"]].to_csv(folder / "tickets.csv")
old["truth"].to_csv(folder / "truth.csv")
new["text"].to_csv(folder / "new.csv")
new[["text"]].assign(tags=new["truth"]).to_csv(folder / "new_with_truth.csv")
