from opfold import App

app = App("extra")


@app.operation
def double(x: int) -> int:
    return 2 * x
