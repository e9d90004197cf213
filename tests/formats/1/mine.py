def run(trial):
    return trial.prompt
