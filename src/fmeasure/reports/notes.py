def notes(report):
    return list(report.evidence.notes)
