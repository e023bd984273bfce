from tracker.app import app

app.run()
