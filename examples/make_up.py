"""Write the example files that are made up. No real payment, invoice or model stands behind them."""

import json
from pathlib import Path

import numpy as np
from make_predictions import write
from scipy.special import expit

VENDORS = ["Alder Paper Co.", "Birch Office Ltd.", "Cedar Supplies Inc.", "Damson Print Ltd."]
GOODS = ["paper", "toner", "pens", "folders", "staples", "envelopes"]


def payments(days=30, each_day=200):
    random, rows = np.random.default_rng(0), days * each_day
    chance = expit(random.normal(-5, 2.5, rows))
    columns = {
        "day": np.datetime64("2026-06-01") + np.arange(rows) // each_day,
        "amount": random.lognormal(4, 1.1, rows).round(2),
        "score": chance.round(4),
        "fraud": (random.random(rows) < chance).astype(int),
    }
    write("payments.csv", columns)


def invoice(random):
    goods = random.choice(GOODS, random.integers(1, 4), replace=False).tolist()
    return {
        "vendor": str(random.choice(VENDORS)),
        "date": str(np.datetime64("2026-01-01") + random.integers(180)),
        "total": round(random.uniform(20, 2500), 2),
        "items": [{"name": name, "qty": int(random.integers(1, 20))} for name in goods],
    }


def extracted(true, random):
    """Imitates a language model: it changes formats, which is harmless, and makes some real mistakes."""
    year, month, day = true["date"].split("-")
    total = true["total"] / 1.2 if random.random() < 0.12 else true["total"]  # The sum before tax.
    record = {
        "vendor": true["vendor"].rstrip(".") if random.random() < 0.4 else true["vendor"],
        "date": f"{day}/{month}/{year}" if random.random() < 0.4 else true["date"],
        "total": f"${total:,.2f}" if random.random() < 0.5 else round(total, 2),
        "items": [{**item, "qty": 1} if random.random() < 0.1 else item for item in reversed(true["items"])],
    }
    text = json.dumps(record)
    return text[:60] if random.random() < 0.04 else f"```json\n{text}\n```"


def invoices(count=80):
    random = np.random.default_rng(0)
    truth = [invoice(random) for _ in range(count)]
    outputs = [{"output": extracted(true, random)} for true in truth]
    for name, records in {"invoices.jsonl": truth, "invoices_extracted.jsonl": outputs}.items():
        lines = [json.dumps({"id": number, **record}) + "\n" for number, record in enumerate(records)]
        Path(__file__).with_name(name).write_text("".join(lines), "utf-8")


if __name__ == "__main__":
    payments()
    invoices()
